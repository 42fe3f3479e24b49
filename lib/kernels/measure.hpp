// The loops that summarise and compare strips of float64 values.
#pragma once

#include <cstdint>
#include <optional>

namespace nxa {

/// The loops take counts that are multiples of this.
inline constexpr int measure_lanes = 8;

/// The sums are of the finite values' distances from a pivot, which keeps a variance accurate.
template <class Real>
struct Tally {
  std::int64_t finite = 0;
  std::int64_t nan = 0;
  std::int64_t zero = 0;
  Real min = 0;  ///< Of the finite values and the pivot.
  Real max = 0;
  Real sum = 0;
  Real squares = 0;
  long double total = 0;  ///< Of the finite values themselves, with no loss to a far pivot.
};

/// `pivot` is finite.
[[nodiscard]] Tally<double> tally(const double* values, std::int64_t count, double pivot);

/// The gap of a pair is 0 if they are equal or both NaN, else infinite unless both are finite.
struct Gaps {
  double max_abs = 0;
  double max_rel = 0;  ///< Against `b`.
  double worst = 0;    ///< The widest gap of a mismatch.
  std::int64_t mismatches = 0;
};

/// A finite pair matches if its gap is at most `atol + rtol * |b|`. Sets `misses` to the gap of
/// each pair that does not match, and to 0 for the others.
[[nodiscard]] Gaps find_gaps(const double* a, const double* b, std::int64_t count, double atol,
                             double rtol, double* misses);

/// Sums over the pairs of two finite values.
template <class Real>
struct PairSums {
  std::int64_t count = 0;
  Real gaps{};  ///< Of (a - b)².
  Real aa{};
  Real ab{};
  Real bb{};
};

/// Nothing if the values are so large or so small that float64 does not hold their squares.
[[nodiscard]] std::optional<PairSums<double>> sum_pairs(const double* a, const double* b,
                                                        std::int64_t count);

/// Of any number of values. It is finite just if they all are.
[[nodiscard]] double sum_of_squares(const float* values, std::int64_t count);

}  // namespace nxa
