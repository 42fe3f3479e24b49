#include "base/cargo.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace nxa {

void Cargo::take(std::string& text) {
  text.resize(size_of(text));
  bytes(std::as_writable_bytes(std::span(text)));
}

void Cargo::take(Dims& dims) {
  const auto size = static_cast<int>(size_of(dims));
  if (arrives()) dims = Dims::filled(size, 0);
  bytes(std::as_writable_bytes(std::span(dims.data(), size)));
}

void Cargo::take(Message& message) {
  std::vector<Message::Part> parts = message.parts();
  parts.resize(size_of(parts));
  for (Message::Part& part : parts) {
    bool is_setting = std::holds_alternative<Setting>(part);
    take(is_setting);
    if (arrives() && is_setting) part = Setting{};
    std::visit([this](auto& held) { take(held); }, part);
  }
  if (arrives()) message = Message(std::move(parts));
}

void Packer::append(std::span<const std::byte> part) {
  const std::size_t skipped = std::min(to_skip_, part.size());
  to_skip_ -= skipped;
  part = part.subspan(skipped);
  const std::span kept = part.first(std::min(part.size(), most_ - packet_.size()));
  packet_.insert(packet_.end(), kept.begin(), kept.end());
  has_more_ = has_more_ || kept.size() < part.size();
}

void Unpacker::bytes(std::span<std::byte> part) {
  while (!part.empty()) {
    if (rest_.empty()) rest_ = refill();
    const std::size_t count = std::min(part.size(), rest_.size());
    std::copy_n(rest_.begin(), count, part.begin());
    rest_ = rest_.subspan(count);
    part = part.subspan(count);
  }
}

std::span<std::byte> Unpacker::refill() { fail("a message from another rank is cut off"); }

}  // namespace nxa
