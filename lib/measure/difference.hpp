#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "nxa/expr.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// Equal values match, whatever their dtypes, and NaN matches NaN. A finite pair also matches in
/// either of these ways.
struct Tolerance {
  /// |a - b| <= atol + rtol * |b|
  double atol = 0;
  double rtol = 0;

  /// Both cast to the narrower of their float dtypes without losing range, and then lie within so
  /// many steps; for complex numbers, each part. Two integers never match in this way.
  std::optional<std::int64_t> ulps;
};

/// The gap of a pair is |a - b|. If one is not finite, it is 0 for a match and else infinite.
struct Difference {
  struct Mismatch {
    double gap = 0;
    std::int64_t number = 0;                         ///< In C order.
    alignas(16) std::array<std::byte, 16> a{}, b{};  ///< The elements, as they lie in a Block.
  };

  std::int64_t mismatches = 0;
  double max_abs = 0;             ///< The widest gap, of pairs that match too.
  double max_rel = 0;             ///< Likewise, of gaps divided by |b|.
  std::optional<Mismatch> worst;  ///< The first of those with the widest gap.

  // Over the pairs of two finite values. Nothing if there is none.
  std::optional<double> rms;     ///< Of their gaps.
  std::optional<double> cosine;  ///< Of the angle between a and b; nothing if either is all 0.
};

/// `a` and `b` have one shape. One pass in bounded memory, on all threads.
[[nodiscard]] Difference compare_values(const Expr& a, const Expr& b, const Tolerance& tolerance,
                                        const Options& options);

}  // namespace nxa
