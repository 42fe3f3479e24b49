// Typed access to raw bytes, at any alignment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace nxa {

/// Item `index` of the values of type T that lie at `data`.
template <class T>
[[nodiscard]] T load_unaligned(const std::byte* data, std::int64_t index = 0) {
  T value;
  std::memcpy(&value, data + index * std::int64_t{sizeof(T)}, sizeof(T));
  return value;
}

template <class T>
void store_unaligned(T value, std::byte* data, std::int64_t index = 0) {
  std::memcpy(data + index * std::int64_t{sizeof(T)}, &value, sizeof(T));
}

}  // namespace nxa
