// Typed access to raw bytes, at any alignment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace nxa {

/// The unsigned integer of `width` bytes; above 8, that of 8.
template <int width>
using WordOfWidth = std::conditional_t<
    width == 1, std::uint8_t,
    std::conditional_t<width == 2, std::uint16_t,
                       std::conditional_t<width == 4, std::uint32_t, std::uint64_t>>>;

template <class T>
using WordOf = WordOfWidth<sizeof(T)>;

/// Item `index` of the values of type T that lie at `data`.
template <class T>
[[nodiscard]] T load_unaligned(const std::byte* data, std::int64_t index = 0) {
  T value;
  std::memcpy(static_cast<void*>(&value), data + index * std::int64_t{sizeof(T)}, sizeof(T));
  return value;
}

template <class T>
void store_unaligned(T value, std::byte* data, std::int64_t index = 0) {
  std::memcpy(data + index * std::int64_t{sizeof(T)}, &value, sizeof(T));
}

}  // namespace nxa
