// Between an attribute's numbers and a vector of the C++ type that has their dtype's bits.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "nxa/array.hpp"

namespace nxa {

template <class T>
[[nodiscard]] Array array_of(Dtype dtype, const Dims& shape, const std::vector<T>& elements) {
  Array array(dtype, shape);
  const Claim claim(array.buffer());
  std::ranges::copy(std::as_bytes(std::span(elements)), claim.writable_bytes().begin());
  return array;
}

/// `numbers` is C-contiguous.
template <class T>
[[nodiscard]] std::vector<T> elements_of(const Array& numbers) {
  std::vector<T> elements(numbers.size());
  const std::span<std::byte> to = std::as_writable_bytes(std::span(elements));
  const Claim claim(numbers.buffer());
  std::ranges::copy(claim.bytes().subspan(numbers.layout().offset() * sizeof(T), to.size()),
                    to.begin());
  return elements;
}

struct CastNumbers {
  Array numbers;
  bool lost_range = false;
};

/// As cast_numbers(), but a loss of range is no error.
[[nodiscard]] CastNumbers cast_noting_range(const Array& numbers, Dtype dtype);

/// Rounded where they must be.
[[nodiscard]] std::vector<double> as_doubles(const Array& numbers);

}  // namespace nxa
