#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>
#include <vector>

#include "array/axes.hpp"
#include "array/dtype.hpp"

namespace nxa::test {

/// Test data from a seed, the same with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }

  /// From `low` to `high`, both included.
  std::int64_t integer(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }

  bool one_in(int n) { return integer(1, n) == 1; }

  template <class Range>
  auto choice(const Range& range) {
    return std::begin(range)[integer(0, std::ssize(range) - 1)];
  }

  /// Up to `highest_rank` extents from `shortest` to `longest`.
  Dims shape(int highest_rank, std::int64_t longest, std::int64_t shortest = 1) {
    Dims extents = Dims::filled(static_cast<int>(integer(0, highest_rank)), 0);
    for (std::int64_t& extent : extents) extent = integer(shortest, longest);
    return extents;
  }

  Dims permutation(int rank) {
    Dims axes = all_axes(rank);
    for (int i = 1; i < rank; ++i) std::swap(axes[i], axes[integer(0, i)]);
    return axes;
  }

  std::vector<std::byte> bytes(std::int64_t count) {
    std::vector<std::uint64_t> words(ceil_div(count, 8));
    for (std::uint64_t& word : words) word = bits();
    const auto* first = reinterpret_cast<const std::byte*>(words.data());
    return {first, first + count};
  }

  /// Elements as they lie in a Block. Any code may come, NaNs included; a bool is 0 or 1.
  std::vector<std::byte> elements(Dtype dtype, std::int64_t count) {
    std::vector<std::byte> result = bytes(count * width_of(dtype));
    const int used = dtype == Dtype::boolean ? 1 : bits_of(dtype);
    if (used < 8) {
      for (std::byte& element : result) element &= static_cast<std::byte>((1 << used) - 1);
    }
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace nxa::test
