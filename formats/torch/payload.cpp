#include "formats/torch/payload.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"

namespace nxa::torch {
namespace {

constexpr std::int64_t spelled_piece_bytes = 128 << 10;

class PayloadBytes final : public ByteSource {
 public:
  PayloadBytes(std::shared_ptr<ByteSource> pickle, Payload payload, std::string name)
      : pickle_(std::move(pickle)), payload_(payload), name_(std::move(name)) {}

  [[nodiscard]] bool is_stream() const override { return payload_.is_spelled; }
  [[nodiscard]] ReadPrice price() const override { return pickle_->price(); }
  void read_to_end() override { pickle_->read_to_end(); }

  void reach(std::int64_t offset) override {
    if (offset > payload_.stored_bytes) fail_damaged("{}: its bytes end too soon", name_);
  }

  void read(std::int64_t offset, std::span<std::byte> to) override {
    reach(offset + std::ssize(to));
    if (!payload_.is_spelled) return pickle_->read(payload_.offset + offset, to);
    if (offset < piece_start_) {
      taken_ = piece_start_ = 0;
      piece_.clear();
    }
    while (!to.empty()) {
      while (offset >= piece_start_ + std::ssize(piece_)) decode_next_piece();
      const auto held = std::as_bytes(std::span(piece_)).subspan(offset - piece_start_);
      const std::size_t count = std::min(to.size(), held.size());
      std::copy_n(held.begin(), count, to.begin());
      to = to.subspan(count);
      offset += std::int64_t(count);
    }
  }

 private:
  void decode_next_piece() {
    reach(taken_ + 1);
    piece_start_ += std::ssize(piece_);
    piece_.resize(std::min(spelled_piece_bytes, payload_.stored_bytes - taken_));
    pickle_->read(payload_.offset + taken_, std::as_writable_bytes(std::span(piece_)));
    // A character that is cut in two waits for the next piece.
    if (piece_.size() > 1 && piece_.back() >= 0xc0) piece_.pop_back();
    taken_ += std::ssize(piece_);

    // The bytes of numbers look random, so this does not branch on them.
    std::uint8_t* const first = piece_.data();
    std::uint8_t* end = first;
    unsigned before = 0;
    unsigned faults = 0;
    for (const unsigned byte : piece_) {
      const unsigned continues = byte >> 6 == 2 ? 1 : 0;
      faults |= (continues ^ unsigned{before >> 1 == 0x61}) | unsigned{byte >= 0xc4} |
                unsigned{byte >> 1 == 0x60};
      *end = byte | (before & continues) << 6;
      end += byte < 0xc0 ? 1 : 0;
      before = byte;
    }
    if (faults != 0 || before >= 0xc0) fail_damaged("{}: its bytes are not validly spelled", name_);
    piece_.resize(end - first);
  }

  std::shared_ptr<ByteSource> pickle_;
  Payload payload_;
  std::string name_;

  std::int64_t taken_ = 0;  // Of the stored bytes.
  std::vector<std::uint8_t> piece_;
  std::int64_t piece_start_ = 0;
};

/// Of a call that turns text into bytes, or that makes none.
std::optional<Payload> payload_made_by(const Value& value) {
  const std::string_view maker = class_of(value);
  if (maker != "_codecs.encode" && maker != "builtins.bytes" && maker != "builtins.bytearray") {
    return std::nullopt;
  }
  const Values arguments = object_in(value)->arguments();
  if (arguments.empty()) return Payload();
  const Object* text = object_in(arguments[0], Object::Kind::text);
  const std::string_view encoding = word_in(item_of(arguments, 1));
  if (text == nullptr || (encoding != "latin1" && encoding != "latin-1")) return std::nullopt;
  return Payload{text->offset, text->bytes, /*is_spelled=*/true};
}

}  // namespace

std::optional<Payload> payload_in(const Value& value) {
  const bool is_wrapped =
      class_of(value) == "builtins.bytearray" && object_in(value)->arguments().size() == 1;
  const Value& inner = is_wrapped ? object_in(value)->arguments()[0] : value;
  for (const Object::Kind kind : {Object::Kind::bytes, Object::Kind::old_string}) {
    if (const Object* bytes = object_in(inner, kind)) return Payload{bytes->offset, bytes->bytes};
  }
  return payload_made_by(inner);
}

std::shared_ptr<ByteSource> open_payload(std::shared_ptr<ByteSource> pickle, Payload payload,
                                         std::string name) {
  return std::make_shared<PayloadBytes>(std::move(pickle), payload, std::move(name));
}

std::int64_t bytes_in(const Pickle& pickle, const Payload& payload) {
  if (!payload.is_spelled) return payload.stored_bytes;
  const std::int64_t end = payload.offset + payload.stored_bytes;
  std::int64_t bytes = 0;
  for (ByteCursor text(*pickle.source(), payload.offset, end, pickle.name());
       text.position() < end;) {
    bytes += std::ranges::count_if(text.take(std::min(spelled_piece_bytes, end - text.position())),
                                   [](char byte) { return (byte & 0xc0) != 0x80; });
  }
  return bytes;
}

}  // namespace nxa::torch
