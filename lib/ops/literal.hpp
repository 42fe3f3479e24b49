// Weak numbers and lists of them, which have a kind but no dtype yet.
#pragma once

#include <complex>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/graph.hpp"
#include "nxa/array.hpp"

namespace nxa::ops {

/// Holds every int64 and uint64, and their sums.
using Integer = __int128_t;

inline constexpr Integer highest_integer = static_cast<Integer>(~__uint128_t{0} >> 1);
inline constexpr Integer lowest_integer = -highest_integer - 1;

/// The alternatives follow Kind.
using Number = std::variant<bool, Integer, double, std::complex<double>>;

[[nodiscard]] inline Kind kind_of(const Number& number) { return Kind(number.index()); }
using nxa::kind_of;

/// Each of these takes a number of its own kind or a lower one.
[[nodiscard]] Integer integer_of(const Number& number);
[[nodiscard]] double real_of(const Number& number);
[[nodiscard]] std::complex<double> complex_of(const Number& number);

struct Literal {
  Dims shape;
  std::vector<Number> numbers;  ///< In C order.

  /// The highest among the numbers. An empty list is of floats, as in NumPy.
  [[nodiscard]] Kind kind() const;
};

/// The lowest and highest values of an integer dtype.
struct IntegerRange {
  Integer lo;
  Integer hi;

  [[nodiscard]] bool holds(Integer value) const { return value >= lo && value <= hi; }
};

[[nodiscard]] IntegerRange range_of(Dtype dtype);

/// Whether `dtype` is an integer dtype, and `literal` has integers that it cannot hold.
[[nodiscard]] bool exceeds(const Literal& literal, Dtype dtype);

/// Throws Error if `literal` exceeds `dtype`.
void check_fits(std::string_view operation, const Literal& literal, Dtype dtype);

/// The integers of `literal`, each moved to the nearest value in `range`.
[[nodiscard]] Literal clamped(Literal literal, IntegerRange range);

/// The numbers cast to `dtype` and from there to `held_as`. Evaluating it fails if that loses
/// range.
[[nodiscard]] NodePtr literal_node(std::string_view operation, const Literal& literal, Dtype dtype,
                                   Dtype held_as);

}  // namespace nxa::ops
