#include "nxa/dims.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace nxa {

void Dims::grow() {
  const int capacity = 2 * capacity_;
  auto* larger = new std::int64_t[capacity];
  std::copy_n(data_, size_, larger);
  if (is_large()) release();
  data_ = larger;
  capacity_ = capacity;
}

void Dims::release() noexcept {
  delete[] std::exchange(data_, small_.data());
  capacity_ = most_small;
}

Dims& Dims::assign_large(const Dims& other) {
  size_ = 0;
  for (const std::int64_t value : other) push_back(value);
  return *this;
}

Dims& Dims::take_large(Dims& other) noexcept {
  if (this == &other) return *this;
  if (is_large()) release();
  small_ = other.small_;
  if (other.is_large()) data_ = std::exchange(other.data_, other.small_.data());
  size_ = std::exchange(other.size_, 0);
  capacity_ = std::exchange(other.capacity_, most_small);
  return *this;
}

std::string to_string(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims, ", ")); }

}  // namespace nxa
