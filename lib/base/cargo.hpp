// State on its way between two processes of the same program. One function, which names the parts
// of that state to a Cargo, serves both ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "nxa/dims.hpp"
#include "nxa/message.hpp"

namespace nxa {

using Packet = std::vector<std::byte>;

class Cargo {
 public:
  virtual ~Cargo() = default;

  /// Whether the parts are written, and not read.
  [[nodiscard]] virtual bool arrives() const = 0;
  virtual void bytes(std::span<std::byte> part) = 0;

  /// Each has a member `carry(Cargo&)`, is plain bytes, or is a container of such.
  template <class... Parts>
  void operator()(Parts&... parts) {
    (take(parts), ...);
  }

 private:
  template <class Part>
  void take(Part& part) {
    if constexpr (requires { part.carry(*this); }) {
      part.carry(*this);
    } else {
      static_assert(std::is_trivially_copyable_v<Part>);
      bytes(std::as_writable_bytes(std::span(&part, 1)));
    }
  }

  template <class Item>
  void take(std::vector<Item>& items) {
    items.resize(size_of(items));
    if constexpr (std::is_trivially_copyable_v<Item>) {
      bytes(std::as_writable_bytes(std::span(items)));
    } else {
      for (Item& item : items) take(item);
    }
  }

  template <class Key, class Value>
  void take(std::map<Key, Value>& entries) {
    const std::size_t count = size_of(entries);
    if (arrives()) entries.clear();
    auto next = entries.begin();
    for (std::size_t i = 0; i < count; ++i) {
      Key key = arrives() ? Key() : next++->first;
      take(key);
      take(entries[key]);
    }
  }

  template <class Value>
  void take(std::optional<Value>& value) {
    bool is_there = value.has_value();
    take(is_there);
    if (!is_there) return value.reset();
    take(value ? *value : value.emplace());
  }

  void take(std::string& text);
  void take(Dims& dims);
  void take(Message& message);

  template <class Container>
  std::size_t size_of(const Container& container) {
    std::size_t size = container.size();
    take(size);
    return size;
  }
};

/// Keeps up to `most` of the bytes, from number `first` on.
class Packer final : public Cargo {
 public:
  explicit Packer(std::size_t first = 0, std::size_t most = SIZE_MAX)
      : to_skip_(first), most_(most) {}

  [[nodiscard]] bool arrives() const override { return false; }
  void bytes(std::span<std::byte> part) override { append(part); }
  void append(std::span<const std::byte> part);

  /// Whether it has left out any after those.
  [[nodiscard]] bool has_more() const { return has_more_; }
  [[nodiscard]] Packet take_packet() { return std::move(packet_); }

 private:
  std::size_t to_skip_;
  std::size_t most_;
  bool has_more_ = false;
  Packet packet_;
};

class Unpacker : public Cargo {
 public:
  /// `packet` must outlive it.
  explicit Unpacker(std::span<std::byte> packet) : rest_(packet) {}

  [[nodiscard]] bool arrives() const final { return true; }
  void bytes(std::span<std::byte> part) final;

  [[nodiscard]] std::span<std::byte> rest() const { return rest_; }

 protected:
  /// The bytes that follow. By default it throws Error.
  [[nodiscard]] virtual std::span<std::byte> refill();

 private:
  std::span<std::byte> rest_;
};

template <class... Parts>
[[nodiscard]] Packet packed(const Parts&... parts) {
  Packer packer;
  packer(const_cast<Parts&>(parts)...);  // It only reads them.
  return packer.take_packet();
}

template <class Value>
[[nodiscard]] Value unpacked_as(std::span<std::byte> packet) {
  Value value{};
  Unpacker{packet}(value);
  return value;
}

}  // namespace nxa
