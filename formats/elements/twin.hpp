// Only rank 0 of a team has an output's Writer, and so its sinks. Each other rank fills a *twin* of
// the sink, which encodes as that does, and stores the bytes itself or mails them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "base/cargo.hpp"
#include "engine/sink.hpp"

namespace nxa {

/// A letter is no larger, unless one chunk is.
inline constexpr std::int64_t most_letter_bytes = 2 << 20;

struct Mail {
  int rank = 0;
  int ranks = 1;

  /// Returns once the twin of that other rank has received it.
  std::function<void(int to, Packet letter)> send;
};

/// What a twin is made from.
struct TwinTerms {
  bool is_flat = false;  ///< Whether flat_twin() makes it, and not the Format.
  Packet terms;

  void carry(Cargo& cargo) { cargo(is_flat, terms); }
};

/// Both such a Sink and its twins are also this. For any other, rank 0 gets the values themselves.
class Twin {
 public:
  virtual ~Twin() = default;

  /// Nothing if this one can have no twins.
  [[nodiscard]] virtual std::optional<TwinTerms> terms() const = 0;

  /// Comes before any rank writes.
  virtual void connect(const Mail& mail) { mail_ = mail; }

  /// From many threads at once, unless each sender has waited for its turn.
  virtual void receive(std::span<std::byte> /*letter*/) {}

  /// Comes after all ranks have written. Rank 0 takes in any receipt that another one gives.
  [[nodiscard]] virtual std::string hand_in() { return ""; }
  virtual void take_in(const std::string& /*receipt*/) {}

 protected:
  [[nodiscard]] const Mail& mail() const { return mail_; }

 private:
  Mail mail_;
};

/// The items of one box that go to one rank, in few letters.
class Courier {
 public:
  Courier(const Mail& mail, int to) : mail_(mail), to_(to) {}

  template <class Label>
  void add(Label label, std::span<const std::byte> bytes) {
    std::size_t size = bytes.size();
    letter_(label, size);
    letter_.append(bytes);
    held_ += std::int64_t(size + sizeof label);
    if (held_ >= most_letter_bytes) send();
  }

  /// What is left.
  void send() {
    if (std::exchange(held_, 0) > 0)
      mail_.send(to_, std::exchange(letter_, Packer()).take_packet());
  }

  /// At the other end.
  template <class Label, class Visit>
  static void open(std::span<std::byte> letter, Visit visit) {
    while (!letter.empty()) {
      Label label{};
      std::size_t size = 0;
      Unpacker item(letter);
      item(label, size);
      visit(label, item.rest().first(size));
      letter = item.rest().subspan(size);
    }
  }

 private:
  const Mail& mail_;
  int to_;
  Packer letter_;
  std::int64_t held_ = 0;
};

}  // namespace nxa
