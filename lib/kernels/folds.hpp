// The arithmetic of each reduction, for one result at a time.
//
// A *fold* has a State of a few words, and these members:
//   empty              the State that has seen no value
//   add(state, batch)  folds in a std::array of its Value type
//   merge(a, b)        folds all that `b` has seen into `a`
//   result(state)
// They select rather than branch on values, so that loops over many states vectorise.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/ranking.hpp"

namespace nxa::fold {

struct Complex {
  double real;
  double imag;
};

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double largest = std::numeric_limits<double>::max();

/// Which values count: all of them, or all but NaN.
struct Filter {
  bool keeps_nan = true;

  template <class Real>
  [[nodiscard]] Real pick(Real value, Real if_kept, Real if_skipped) const {
    return (int{keeps_nan} | int{!std::isnan(value)}) != 0 ? if_kept : if_skipped;
  }
};

/// A Filter that is known to keep all, and so costs nothing.
struct KeepAll {
  static constexpr bool keeps_nan = true;

  template <class Real>
  static Real pick(Real /*value*/, Real if_kept, Real /*if_skipped*/) {
    return if_kept;
  }
};

/// Adds `value` to `sum`, and what that rounds away to `error` (Knuth's TwoSum).
inline void add_compensated(double& sum, double& error, double value) {
  const double total = sum + value;
  const double taken = total - sum;
  error += (sum - (total - taken)) + (value - taken);
  sum = total;
}

/// Beside an infinite sum the error is NaN, and adding an error of 0 would lose the sign of -0.
inline double compensated(double sum, double error) {
  return std::abs(error) > 0 ? sum + error : sum;
}

/// Of float32 in float64, or of float64 with compensation. A mean also counts its values.
template <class Real, bool is_mean, class Which>
struct FloatSum {
  static constexpr bool has_error = std::is_same_v<Real, double>;
  using Value = Real;
  using State = std::array<double, 1 + int{has_error} + int{is_mean}>;  // Sum, error, count.
  static constexpr State empty{};

  Which filter;

  template <std::size_t n>
  void add(State& state, const std::array<Real, n>& batch) const {
    Real count = 0;
    for (const Real value : batch) {
      const double term = filter.pick(value, value, Real{0});
      count += filter.pick(value, Real{1}, Real{0});
      if constexpr (has_error) {
        add_compensated(state[0], state[1], term);
      } else {
        state[0] += term;
      }
    }
    if constexpr (is_mean) state.back() += count;
  }

  static void merge(State& a, const State& b) {
    if constexpr (has_error) {
      add_compensated(a[0], a[1], b[0]);
      a[1] += b[1];
    } else {
      a[0] += b[0];
    }
    if constexpr (is_mean) a.back() += b.back();
  }

  static double result(const State& state) {
    double sum = state[0];
    if constexpr (has_error) sum = compensated(sum, state[1]);
    return is_mean ? sum / state.back() : sum;
  }
};

/// Of values that all count, and whose number is known.
template <class Real>
struct MeanOfAll : FloatSum<Real, false, KeepAll> {
  double length = 0;

  [[nodiscard]] double result(const typename MeanOfAll::State& state) const {
    return FloatSum<Real, false, KeepAll>::result(state) / length;
  }
};

/// The two halves of a mean.
template <class Real>
struct Tally : FloatSum<Real, true, Filter> {
  static Complex result(const typename Tally::State& state) {
    return {Tally::has_error ? compensated(state[0], state[1]) : state[0], state.back()};
  }
};

/// The root of the sum of squares of float32, all of which float64 holds.
struct NarrowNorm : FloatSum<float, false, Filter> {
  template <std::size_t n>
  void add(State& state, const std::array<float, n>& batch) const {
    for (const float value : batch) {
      const double term = filter.pick(value, value, 0.0F);
      state[0] += term * term;
    }
  }

  static double result(const State& state) { return std::sqrt(state[0]); }
};

/// That of float64. Large and small values are scaled and summed apart, so that no square leaves
/// the range of normal numbers (Blue's method).
struct Norm {
  using Value = double;
  using State = std::array<double, 4>;  // The ordinary squares, their error, large and small ones.
  static constexpr State empty{};
  static constexpr double scale = 0x1p600;

  Filter filter;

  /// Else 0. A choice would become a branch here.
  static double kept_if(bool condition, double value) {
    return std::bit_cast<double>(std::bit_cast<std::int64_t>(value) & -std::int64_t{condition});
  }

  template <std::size_t n>
  void add(State& state, const std::array<double, n>& batch) const {
    State squares = empty;
#pragma GCC unroll 4
    for (const double value : batch) {
      const double size = kept_if(int{filter.keeps_nan} | int{!std::isnan(value)}, std::abs(value));
      const double large = kept_if(size > 0x1p480, size);
      const double small = kept_if(size < 0x1p-480, size);
      const double ordinary = kept_if(large + small == 0, size);
      squares[0] += ordinary * ordinary;
      squares[2] += (large * (1 / scale)) * (large * (1 / scale));
      squares[3] += (small * scale) * (small * scale);
    }
    merge(state, squares);
  }

  static void merge(State& a, const State& b) {
    add_compensated(a[0], a[1], b[0]);
    a[1] += b[1];
    a[2] += b[2];
    a[3] += b[3];
  }

  static double result(const State& state) {
    const auto& [sum, error, large, small] = state;
    const double ordinary = compensated(sum, error);
    if (large > 0) return std::sqrt(large + ordinary / scale / scale) * scale;
    if (ordinary == 0) return std::sqrt(small) / scale;
    return std::sqrt(ordinary + small / scale / scale);
  }
};

/// Welford's method on the values' distances from the first of them. Those are exact when the mean
/// dwarfs the spread.
template <class Real, class Which>
struct Variance {
  using Value = Real;
  using State = std::array<double, 4>;  // Count, origin, mean distance, squared deviations.
  static constexpr State empty{};

  Which filter;
  double ddof = 0;
  bool takes_root = false;

  template <std::size_t n>
  void add(State& state, const std::array<Real, n>& batch) const {
    auto& [count, origin, mean, squares] = state;
    Real first = 0;
    for (std::size_t i = n; i-- > 0;) first = filter.pick(batch[i], batch[i], first);
    origin = count == 0 ? first : origin;
    double sum = -0.0;  // Adding to -0 changes nothing, so it costs nothing.
    double sum_of_squares = -0.0;
    double added = 0;
    for (const double value : batch) {
      const double deviation = filter.pick(value, (value - origin) - mean, 0.0);
      added += filter.pick(value, 1.0, 0.0);
      sum += deviation;
      sum_of_squares += deviation * deviation;
    }
    count += added;
    const double step = sum / (count < 1 ? 1 : count);
    mean += step;
    // Squares that overflow stay infinite.
    squares += sum_of_squares - (sum * step < largest ? sum * step : largest);
  }

  static void merge(State& a, const State& b) {
    auto& [count, origin, mean, squares] = a;
    const auto& [b_count, b_origin, b_mean, b_squares] = b;
    origin = count == 0 ? b_origin : origin;
    const double gap = b_count == 0 ? 0 : (b_origin - origin) + (b_mean - mean);
    const double total = count + b_count;
    const double step = gap * (b_count / (total < 1 ? 1 : total));
    squares += b_squares + gap * (step * count);
    mean += step;
    count = total;
  }

  [[nodiscard]] double variance(const State& state) const {
    const auto& [count, origin, mean, squares] = state;
    const double freedom = count - ddof;
    const double without_freedom = filter.keeps_nan ? 0 : not_a_number;  // As in NumPy.
    const double quotient = squares / (freedom > 0 ? freedom : without_freedom);
    return std::abs(mean) <= largest ? quotient : not_a_number;
  }

  [[nodiscard]] double result(const State& state) const {
    return takes_root ? std::sqrt(variance(state)) : variance(state);
  }
};

/// Of values in the real parts, with their weights in the imaginary ones. It sums distances from
/// the heaviest value, which cannot lie far from the mean. Welford's method would divide by the
/// weight so far, which may be 0.
struct WeightedVariance {
  using Value = Complex;
  using State = std::array<double, 5>;  // Heaviest weight, its value, weight, distances, squares.
  static constexpr State empty{};

  double ddof = 0;
  bool takes_root = false;

  template <std::size_t n>
  static void add(State& state, const std::array<Complex, n>& batch) {
#pragma GCC unroll 4
    for (const auto& [value, weight] : batch) merge(state, {std::abs(weight), value, weight, 0, 0});
  }

  static void merge(State& a, const State& b) {
    auto& [heaviest, origin, weight, sum, squares] = a;
    const auto& [b_heaviest, b_origin, b_weight, b_sum, b_squares] = b;
    const bool moves = b_heaviest > heaviest;
    // The lighter of the two is shifted to the other's origin.
    const double gap = moves ? origin - b_origin : b_origin - origin;
    const double shift = gap * (moves ? weight : b_weight);
    squares += b_squares + gap * (2 * (moves ? sum : b_sum) + shift);
    sum += b_sum + shift;
    weight += b_weight;
    origin = moves ? b_origin : origin;
    heaviest = moves ? b_heaviest : heaviest;
  }

  [[nodiscard]] double result(const State& state) const {
    const auto& [heaviest, origin, weight, sum, squares] = state;
    const bool has_freedom = ddof == 0 || weight > ddof;
    const double variance =
        (squares - sum * (sum / weight)) / (has_freedom ? weight - ddof : not_a_number);
    return takes_root ? std::sqrt(variance) : variance;
  }
};

/// A real fold on each part of complex values. A value with one NaN part is skipped as a whole.
template <class Part>
struct ByParts {
  using Value = Complex;
  using Half = typename Part::State;
  static constexpr std::size_t half_size = std::tuple_size_v<Half>;
  using State = std::array<double, 2 * half_size>;
  static constexpr State empty{};

  Part part;

  static Half half(const State& state, std::size_t which) {
    Half words;
    for (std::size_t k = 0; k < half_size; ++k) words[k] = state[which * half_size + k];
    return words;
  }

  template <class Change>
  static void change_halves(State& state, Change change) {
    Half real = half(state, 0);
    Half imag = half(state, 1);
    change(real, imag);
    for (std::size_t k = 0; k < half_size; ++k) {
      state[k] = real[k];
      state[half_size + k] = imag[k];
    }
  }

  template <std::size_t n>
  void add(State& state, const std::array<Complex, n>& batch) const {
    std::array<double, n> reals;
    std::array<double, n> imags;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < n; ++i) {
      reals[i] = part.filter.pick(batch[i].imag, batch[i].real, not_a_number);
      imags[i] = part.filter.pick(batch[i].real, batch[i].imag, not_a_number);
    }
    change_halves(state, [&](Half& real, Half& imag) {
      part.add(real, reals);
      part.add(imag, imags);
    });
  }

  static void merge(State& a, const State& b) {
    change_halves(a, [&](Half& real, Half& imag) {
      Part::merge(real, half(b, 0));
      Part::merge(imag, half(b, 1));
    });
  }

  [[nodiscard]] auto result(const State& state) const {
    if constexpr (requires { part.takes_root; }) {
      const double variance = part.variance(half(state, 0)) + part.variance(half(state, 1));
      return part.takes_root ? std::sqrt(variance) : variance;
    } else {
      return Complex{part.result(half(state, 0)), part.result(half(state, 1))};
    }
  }
};

/// Wraps, with a sign or without. A batch of narrow values is widened to 64 bits only once.
template <class Integer, class BatchSum = Integer>
struct IntegerSum {
  using Value = Integer;
  using State = std::array<std::uint64_t, 1>;
  static constexpr State empty{0};

  template <std::size_t n>
  static void add(State& state, const std::array<Value, n>& batch) {
    BatchSum sum = 0;
    for (const Value value : batch) sum += value;
    state[0] += static_cast<std::uint64_t>(sum);
  }

  static void merge(State& a, const State& b) { a[0] += b[0]; }
  static std::uint64_t result(const State& state) { return state[0]; }
};

struct IntegerProduct {
  using Value = std::uint64_t;
  using State = std::array<std::uint64_t, 1>;
  static constexpr State empty{1};

  template <std::size_t n>
  static void add(State& state, const std::array<Value, n>& batch) {
    for (const Value value : batch) state[0] *= value;
  }

  static void merge(State& a, const State& b) { a[0] *= b[0]; }
  static std::uint64_t result(const State& state) { return state[0]; }
};

/// For an `exponent` from -1022 to 1023.
inline double power_of_two(std::int32_t exponent) {
  return std::bit_cast<double>(std::int64_t{exponent + 1023} << 52);
}

/// The factor that brings `magnitude` near 1. Adds what it takes away to `exponent`.
inline double normalizer(double magnitude, double& exponent) {
  const auto biased = static_cast<std::int32_t>(std::bit_cast<std::uint64_t>(magnitude) >> 52);
  const std::int32_t taken = std::min((biased & 0x7ff) - 1023, 1022);
  exponent += taken;
  return power_of_two(-taken);
}

/// As std::ldexp, for a `value` near 1.
inline double scaled(double value, double exponent) {
  const double above = exponent < -2000 ? -2000 : exponent;
  const auto power = static_cast<std::int32_t>(above > 2000 ? 2000 : above);
  return value * power_of_two(power / 2) * power_of_two(power - power / 2);
}

/// A product keeps its exponent apart. Otherwise one share of it could overflow and another be 0,
/// which would give NaN where multiplying in order gives a number.
struct FloatProduct {
  using Value = double;
  using State = std::array<double, 2>;  // Significand, exponent.
  static constexpr State empty{1, 0};

  Filter filter;

  template <std::size_t n>
  void add(State& state, const std::array<double, n>& batch) const {
    State product = empty;
    for (const double value : batch) {
      const double factor = filter.pick(value, value, 1.0);
      product[0] *= factor * normalizer(factor, product[1]);
    }
    merge(state, product);
  }

  static void merge(State& a, const State& b) {
    a[0] *= b[0];
    a[1] += b[1];
    a[0] *= normalizer(a[0], a[1]);
  }

  static double result(const State& state) { return scaled(state[0], state[1]); }
};

/// Exact for a factor of 1, which the formula would let make NaN of an infinite part's partner.
inline Complex multiply(Complex a, Complex b) {
  if (a.real == 1 && a.imag == 0) return b;
  if (b.real == 1 && b.imag == 0) return a;
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

struct ComplexProduct {
  using Value = Complex;
  using State = std::array<double, 3>;  // Real part, imaginary part, exponent.
  static constexpr State empty{1, 0, 0};

  Filter filter;

  template <std::size_t n>
  void add(State& state, const std::array<Complex, n>& batch) const {
    for (const Complex& value : batch) {
      const bool is_nan = std::isnan(value.real) || std::isnan(value.imag);
      if (filter.keeps_nan || !is_nan) merge(state, normalized(value, 0));
    }
  }

  static State normalized(Complex value, double exponent) {
    const double magnitude = std::max(std::abs(value.real), std::abs(value.imag));
    const double factor = normalizer(magnitude, exponent);
    return {value.real * factor, value.imag * factor, exponent};
  }

  static void merge(State& a, const State& b) {
    a = normalized(multiply({a[0], a[1]}, {b[0], b[1]}), a[2] + b[2]);
  }

  static Complex result(const State& state) {
    return {scaled(state[0], state[2]), scaled(state[1], state[2])};
  }
};

template <class Key>
struct Extreme {
  using Value = Key;
  using State = std::array<Key, 1>;
  static constexpr State empty{std::numeric_limits<Key>::min()};

  Ranking<Key> ranking;

  template <std::size_t n>
  void add(State& state, const std::array<Key, n>& batch) const {
    for (const Key bits : batch) merge(state, {ranking.key(bits)});
  }

  static void merge(State& a, const State& b) { a[0] = b[0] > a[0] ? b[0] : a[0]; }
  [[nodiscard]] Key result(const State& state) const { return ranking.bits(state[0]); }
};

/// The lowest number among the values of the greatest key. This fold alone is told the numbers.
template <class Key>
struct ExtremeNumber {
  using Value = Key;
  using State = std::array<std::int64_t, 2>;  // Key, number.
  static constexpr State empty{std::numeric_limits<std::int64_t>::min(), std::int64_t{1} << 62};

  Ranking<Key> ranking;

  /// Value `i` of the batch is number `number + i * step`.
  template <std::size_t n>
  void add(State& state, const std::array<Key, n>& batch, std::int64_t number,
           std::int64_t step) const {
    Key best = ranking.key(batch[0]);
    Key place = 0;
    for (std::size_t i = 1; i < n; ++i) {
      const Key key = ranking.key(batch[i]);
      place = key > best ? static_cast<Key>(i) : place;
      best = key > best ? key : best;
    }
    merge(state, {best, place * step}, number);
  }

  /// The numbers of `b` count from `offset`.
  static void merge(State& a, const State& b, std::int64_t offset) {
    const std::int64_t number = b[1] + offset;
    const std::int64_t lower = number < a[1] ? number : a[1];
    const std::int64_t unless_greater = b[0] == a[0] ? lower : a[1];
    a[1] = b[0] > a[0] ? number : unless_greater;
    a[0] = b[0] > a[0] ? b[0] : a[0];
  }

  static std::int64_t result(const State& state) { return state[1]; }
};

}  // namespace nxa::fold
