#include "kernels/measure.hpp"

#include <array>
#include <limits>

#include "kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/measure.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, measure_lanes>;
using Vector = hn::Vec<Doubles>;

constexpr double infinity = std::numeric_limits<double>::infinity();

double sum_of(Vector v) { return hn::GetLane(hn::SumOfLanes(Doubles(), v)); }
double min_of(Vector v) { return hn::GetLane(hn::MinOfLanes(Doubles(), v)); }
double max_of(Vector v) { return hn::GetLane(hn::MaxOfLanes(Doubles(), v)); }
std::int64_t count_of(Vector v) { return static_cast<std::int64_t>(sum_of(v)); }

Vector counted(Vector counts, hn::Mask<Doubles> mask) {
  return hn::Add(counts, hn::IfThenElseZero(mask, hn::Set(Doubles(), 1)));
}

hn::Mask<Doubles> is_finite(Vector v) { return hn::Lt(hn::Abs(v), hn::Set(Doubles(), infinity)); }

Tally<double> tally_loop(const double* values, std::int64_t count, double pivot) {
  const Doubles d;
  const Vector zero = hn::Zero(d);
  const Vector centre = hn::Set(d, pivot);
  Vector finites = zero, nans = zero, zeros = zero, sum = zero, squares = zero;
  Vector low = centre, high = centre, total = zero, lost = zero;
  for (std::int64_t i = 0; i < count; i += hn::Lanes(d)) {
    const Vector value = hn::LoadU(d, values + i);
    const auto finite = is_finite(value);
    finites = counted(finites, finite);
    nans = counted(nans, hn::IsNaN(value));
    zeros = counted(zeros, hn::Eq(value, zero));
    const Vector kept = hn::IfThenElse(finite, value, centre);
    low = hn::Min(low, kept);
    high = hn::Max(high, kept);
    const Vector distance = hn::Sub(kept, centre);
    sum = hn::Add(sum, distance);
    squares = hn::Add(squares, hn::Mul(distance, distance));
    // Knuth's two-sum.
    const Vector addend = hn::IfThenElseZero(finite, value);
    const Vector next = hn::Add(total, addend);
    const Vector taken = hn::Sub(next, total);
    lost = hn::Add(lost, hn::Add(hn::Sub(total, hn::Sub(next, taken)), hn::Sub(addend, taken)));
    total = next;
  }
  std::array<double, measure_lanes> lanes{};
  hn::StoreU(total, d, lanes.data());
  long double all = 0;
  for (const double lane : lanes) all += lane;
  return {count_of(finites), count_of(nans), count_of(zeros), min_of(low),
          max_of(high),      sum_of(sum),    sum_of(squares), all + sum_of(lost)};
}

Gaps gaps_loop(const double* a, const double* b, std::int64_t count, double atol, double rtol,
               double* misses) {
  const Doubles d;
  const Vector zero = hn::Zero(d);
  const Vector endless = hn::Set(d, infinity);
  Vector max_abs = zero, max_rel = zero, worst = zero, mismatches = zero;
  for (std::int64_t i = 0; i < count; i += hn::Lanes(d)) {
    const Vector x = hn::LoadU(d, a + i);
    const Vector y = hn::LoadU(d, b + i);
    const auto same = hn::Or(hn::Eq(x, y), hn::And(hn::IsNaN(x), hn::IsNaN(y)));
    const auto finite = hn::And(is_finite(x), is_finite(y));
    const Vector apart = hn::Abs(hn::Sub(x, y));
    const Vector gap = hn::IfThenZeroElse(same, hn::IfThenElse(finite, apart, endless));
    const Vector ratio = hn::IfThenElse(finite, hn::Div(apart, hn::Abs(y)), endless);
    const Vector allowed = hn::Add(hn::Set(d, atol), hn::Mul(hn::Set(d, rtol), hn::Abs(y)));
    const Vector miss = hn::IfThenZeroElse(hn::And(finite, hn::Le(apart, allowed)), gap);
    hn::StoreU(miss, d, misses + i);
    max_abs = hn::Max(max_abs, gap);
    max_rel = hn::Max(max_rel, hn::IfThenZeroElse(same, ratio));
    worst = hn::Max(worst, miss);
    mismatches = counted(mismatches, hn::Gt(miss, zero));
  }
  return {max_of(max_abs), max_of(max_rel), max_of(worst), count_of(mismatches)};
}

std::optional<PairSums<double>> pairs_loop(const double* a, const double* b, std::int64_t count) {
  const Doubles d;
  const Vector zero = hn::Zero(d);
  Vector finites = zero, gaps = zero, aa = zero, ab = zero, bb = zero, largest = zero;
  for (std::int64_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto finite = hn::And(is_finite(hn::LoadU(d, a + i)), is_finite(hn::LoadU(d, b + i)));
    const Vector x = hn::IfThenElseZero(finite, hn::LoadU(d, a + i));
    const Vector y = hn::IfThenElseZero(finite, hn::LoadU(d, b + i));
    finites = counted(finites, finite);
    gaps = hn::Add(gaps, hn::Mul(hn::Sub(x, y), hn::Sub(x, y)));
    aa = hn::Add(aa, hn::Mul(x, x));
    ab = hn::Add(ab, hn::Mul(x, y));
    bb = hn::Add(bb, hn::Mul(y, y));
    largest = hn::Max(largest, hn::Max(hn::Abs(x), hn::Abs(y)));
  }
  const double scale = max_of(largest);
  if (scale > 1e100 || (scale > 0 && scale < 1e-100)) return std::nullopt;
  return PairSums<double>{count_of(finites), sum_of(gaps), sum_of(aa), sum_of(ab), sum_of(bb)};
}

double squares_loop(const float* values, std::int64_t count) {
  const Doubles d;
  const auto lanes = std::int64_t(hn::Lanes(d));
  const auto squares_at = [&](std::int64_t i) {
    const Vector x = hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, Doubles>(), values + i));
    return hn::Mul(x, x);
  };
  Vector sums = hn::Zero(d);
  std::int64_t i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    sums = hn::Add(sums, hn::Add(hn::Add(squares_at(i), squares_at(i + lanes)),
                                 hn::Add(squares_at(i + 2 * lanes), squares_at(i + 3 * lanes))));
  }
  double sum = sum_of(sums);
  for (; i < count; ++i) sum += double{values[i]} * values[i];
  return sum;
}

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nxa {

Tally<double> tally(const double* values, std::int64_t count, double pivot) {
  return NXA_SIMD_CHOOSE(tally_loop)(values, count, pivot);
}

Gaps find_gaps(const double* a, const double* b, std::int64_t count, double atol, double rtol,
               double* misses) {
  return NXA_SIMD_CHOOSE(gaps_loop)(a, b, count, atol, rtol, misses);
}

std::optional<PairSums<double>> sum_pairs(const double* a, const double* b, std::int64_t count) {
  return NXA_SIMD_CHOOSE(pairs_loop)(a, b, count);
}

double sum_of_squares(const float* values, std::int64_t count) {
  return NXA_SIMD_CHOOSE(squares_loop)(values, count);
}

}  // namespace nxa
#endif
