#include "measure/difference.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <mutex>
#include <type_traits>
#include <utility>

#include "engine/visit.hpp"
#include "measure/orderless_sum.hpp"
#include "measure/widened.hpp"
#include "ops/expr.hpp"
#include "team/team.hpp"

namespace nxa {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class Value>
using Strip = std::array<Value, measured_strip>;

/// The float dtype with the fewer bits, or else the coarser steps. Nothing for two integers.
std::optional<Dtype> narrower_float(Dtype a, Dtype b) {
  // The dtypes' codes list the floats from the finest to the coarsest.
  std::optional<Dtype> narrower;
  for (const Dtype part : {part_of(a), part_of(b)}) {
    if (kind_of(part) == Kind::floating) narrower = std::max(part, narrower.value_or(part));
  }
  return narrower;
}

/// Where real elements lie among the values of a float dtype, in steps from 0.
class Steps {
 public:
  static constexpr std::int64_t out_of_range = std::numeric_limits<std::int64_t>::min();

  Steps(Dtype from, Dtype to)
      : round_(from, to, Overflow::warn), from_width_(width_of(from)), to_(to) {}

  /// Those of elements that are not finite mean nothing.
  void load(const std::byte* elements, std::int64_t count) {
    auto* codes = reinterpret_cast<std::byte*>(codes_.data());
    const bool lost_range = round_(elements, codes, count);
    switch (width_of(to_)) {
      case 1: count_steps<std::uint8_t>(codes, count); break;
      case 2: count_steps<std::uint16_t>(codes, count); break;
      case 4: count_steps<std::uint32_t>(codes, count); break;
      default: count_steps<std::uint64_t>(codes, count);
    }
    for (std::int64_t i = 0; lost_range && i < count; ++i) {
      if (round_(elements + i * from_width_, codes, 1)) steps_[i] = out_of_range;
    }
  }

  std::int64_t operator[](std::int64_t i) const { return steps_[i]; }

 private:
  template <class Code>
  void count_steps(const std::byte* codes, std::int64_t count) {
    const auto sign = static_cast<Code>(Code{1} << (bits_of(to_) - 1));
    // Whole vectors, so that the compiler may use them.
    for (std::int64_t first = 0; first < count; first += measure_lanes) {
      std::array<Code, measure_lanes> part;
      std::memcpy(part.data(), codes + first * sizeof(Code), sizeof part);
      for (int i = 0; i < measure_lanes; ++i) {
        const auto magnitude = static_cast<std::make_signed_t<Code>>(part[i] & (sign - 1));
        steps_[first + i] = (part[i] & sign) != 0 ? -magnitude : magnitude;
      }
    }
  }

  CastKernel round_;
  int from_width_;
  Dtype to_;
  Strip<std::uint64_t> codes_{};
  Strip<std::int64_t> steps_;
};

bool within_steps(std::int64_t a, std::int64_t b, std::uint64_t most) {
  const std::int64_t low = std::min(a, b);
  return low != Steps::out_of_range && std::uint64_t(std::max(a, b)) - std::uint64_t(low) <= most;
}

/// A strip of one of the two arrays. A real element has an imaginary part of 0.
struct Side {
  Side(Dtype dtype, std::optional<Dtype> ulp_dtype)
      : complex(kind_of(dtype) == Kind::complex), parts(part_of(dtype)) {
    if (ulp_dtype) steps.emplace(part_of(dtype), *ulp_dtype);
  }

  [[nodiscard]] std::int64_t parts_in(std::int64_t count) const { return count << int{complex}; }

  [[nodiscard]] std::complex<Exact> exact(std::int64_t i) const {
    return complex ? std::complex(parts.exact(2 * i), parts.exact(2 * i + 1)) : parts.exact(i);
  }

  [[nodiscard]] double real(std::int64_t i) const { return parts.data()[parts_in(i)]; }
  [[nodiscard]] double imag(std::int64_t i) const { return complex ? parts.data()[2 * i + 1] : 0; }
  [[nodiscard]] bool is_nan(std::int64_t i) const { return std::isunordered(real(i), imag(i)); }
  [[nodiscard]] bool is_finite(std::int64_t i) const {
    return std::isfinite(real(i)) && std::isfinite(imag(i));
  }

  bool complex;
  Widened parts;
  std::optional<Steps> steps;
};

Exact magnitude(std::complex<Exact> z) {
  return z.imag() == 0 ? std::abs(z.real()) : std::sqrt(z.real() * z.real() + z.imag() * z.imag());
}

template <class Total, class Part>
void add_sums(PairSums<Total>& all, const PairSums<Part>& part) {
  all.count += part.count;
  all.gaps += part.gaps;
  all.aa += part.aa;
  all.ab += part.ab;
  all.bb += part.bb;
}

/// As sum_pairs, for any strips.
void add_exactly(PairSums<Exact>& sums, const Side& a, const Side& b, std::int64_t count) {
  const auto inner = [](std::complex<Exact> x, std::complex<Exact> y) {
    return x.real() * y.real() + x.imag() * y.imag();
  };
  for (std::int64_t i = 0; i < count; ++i) {
    if (!a.is_finite(i) || !b.is_finite(i)) continue;
    const std::complex<Exact> x = a.exact(i);
    const std::complex<Exact> y = b.exact(i);
    add_sums(sums, PairSums<Exact>{1, inner(x - y, x - y), inner(x, x), inner(x, y), inner(y, y)});
  }
}

class Comparer {
 public:
  Comparer(Dtype a, Dtype b, const Tolerance& tolerance)
      : a_(a, tolerance.ulps ? narrower_float(a, b) : std::nullopt),
        b_(b, tolerance.ulps ? narrower_float(a, b) : std::nullopt),
        vectorised_(!a_.complex && !b_.complex && !is_wide_integer(a) && !is_wide_integer(b)),
        is_float32_(a == Dtype::float32),
        tolerance_(tolerance) {}

  [[nodiscard]] std::int64_t most_elements() const {
    return a_.complex || b_.complex ? measured_strip / 2 : measured_strip;
  }

  Gaps compare(const std::byte* a, const std::byte* b, std::int64_t count) {
    a_.parts.load(a, a_.parts_in(count));
    b_.parts.load(b, b_.parts_in(count));
    add_to_sums(b_, count, vectorised_);
    Gaps gaps = vectorised_ ? find_gaps(a_.parts.data(), b_.parts.data(), a_.parts.padded_count(),
                                        tolerance_.atol, tolerance_.rtol, misses_.data())
                            : find_gaps_exactly(count);
    // The gap between two finite values may have overflowed, and their tolerance with it.
    if (vectorised_ && gaps.max_abs == infinity && tolerance_.rtol > 0)
      gaps = find_gaps_exactly(count);
    if (gaps.mismatches > 0 && a_.steps && b_.steps) {
      a_.steps->load(a, a_.parts_in(count));
      b_.steps->load(b, b_.parts_in(count));
      forgive_steps(gaps, count, *a_.steps, *b_.steps);
    }
    return gaps;
  }

  /// For a strip that has the same bytes on both sides.
  void pass_equal(const std::byte* a, std::int64_t count) {
    const double squares =
        is_float32_ ? sum_of_squares(reinterpret_cast<const float*>(a), count) : infinity;
    if (std::isfinite(squares))
      return add_sums(sums_, PairSums<double>{count, 0, squares, squares, squares});
    a_.parts.load(a, a_.parts_in(count));
    add_to_sums(a_, count, !a_.complex);
  }

  /// Of all strips so far.
  [[nodiscard]] const PairSums<Exact>& sums() const { return sums_; }

  /// The first mismatch of the last strip that has this gap.
  [[nodiscard]] std::int64_t find(double gap) const {
    return std::ranges::find(misses_, gap) - misses_.begin();
  }

 private:
  void add_to_sums(const Side& b, std::int64_t count, bool fits_float64) {
    const auto sums = fits_float64
                          ? sum_pairs(a_.parts.data(), b.parts.data(), a_.parts.padded_count())
                          : std::nullopt;
    sums ? add_sums(sums_, *sums) : add_exactly(sums_, a_, b, count);
  }

  /// As find_gaps, for complex numbers and for integers that float64 would round.
  Gaps find_gaps_exactly(std::int64_t count) {
    Gaps gaps;
    for (std::int64_t i = 0; i < count; ++i) {
      misses_[i] = 0;
      const std::complex<Exact> x = a_.exact(i);
      const std::complex<Exact> y = b_.exact(i);
      if (x == y || (a_.is_nan(i) && b_.is_nan(i))) continue;
      const bool finite = a_.is_finite(i) && b_.is_finite(i);
      const Exact gap = finite ? magnitude(x - y) : infinity;
      const Exact scale = finite ? magnitude(y) : 1;
      gaps.max_abs = std::max(gaps.max_abs, static_cast<double>(gap));
      gaps.max_rel = std::max(gaps.max_rel, static_cast<double>(gap / scale));
      if (gap <= tolerance_.atol + tolerance_.rtol * scale) continue;
      misses_[i] = static_cast<double>(gap);
      gaps.worst = std::max(gaps.worst, misses_[i]);
      ++gaps.mismatches;
    }
    return gaps;
  }

  /// Leaves only the mismatches that are not finite, or that `near(i)` rejects.
  template <class Near>
  void forgive(Gaps& gaps, std::int64_t count, Near near) {
    double worst = 0;
    std::int64_t mismatches = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      if (misses_[i] == 0) continue;
      if (near(i) && (misses_[i] < infinity || (a_.is_finite(i) && b_.is_finite(i)))) {
        misses_[i] = 0;
      } else {
        worst = std::max(worst, misses_[i]);
        ++mismatches;
      }
    }
    gaps.worst = worst;
    gaps.mismatches = mismatches;
  }

  void forgive_steps(Gaps& gaps, std::int64_t count, const Steps& a, const Steps& b) {
    const std::int64_t most = tolerance_.ulps.value_or(0);
    if (!a_.complex && !b_.complex) {
      return forgive(gaps, count, [&](std::int64_t i) { return within_steps(a[i], b[i], most); });
    }
    forgive(gaps, count, [&](std::int64_t i) {
      return within_steps(a[a_.parts_in(i)], b[b_.parts_in(i)], most) &&
             within_steps(a_.complex ? a[2 * i + 1] : 0, b_.complex ? b[2 * i + 1] : 0, most);
    });
  }

  Side a_;
  Side b_;
  bool vectorised_;
  bool is_float32_;
  Tolerance tolerance_;
  Strip<double> misses_;
  PairSums<Exact> sums_;
};

/// The worst mismatch has its number within the block.
Difference compare_blocks(const ConstBlock& a, const ConstBlock& b, Comparer& comparer) {
  const int a_width = width_of(a.dtype);
  const int b_width = width_of(b.dtype);
  const std::int64_t size = a.size();
  Difference difference;
  for (std::int64_t at = 0; at < size; at += comparer.most_elements()) {
    const std::int64_t count = std::min(comparer.most_elements(), size - at);
    const std::byte* from_a = a.data + at * a_width;
    const std::byte* from_b = b.data + at * b_width;
    if (a.dtype == b.dtype && std::memcmp(from_a, from_b, count * a_width) == 0) {
      comparer.pass_equal(from_a, count);
      continue;
    }
    const Gaps gaps = comparer.compare(from_a, from_b, count);
    difference.mismatches += gaps.mismatches;
    difference.max_abs = std::max(difference.max_abs, gaps.max_abs);
    difference.max_rel = std::max(difference.max_rel, gaps.max_rel);
    if (gaps.worst <= (difference.worst ? difference.worst->gap : 0)) continue;
    const std::int64_t i = comparer.find(gaps.worst);
    difference.worst = {.gap = gaps.worst, .number = at + i};
    std::memcpy(difference.worst->a.data(), from_a + i * a_width, a_width);
    std::memcpy(difference.worst->b.data(), from_b + i * b_width, b_width);
  }
  return difference;
}

void merge(Difference& all, const Difference& part) {
  all.mismatches += part.mismatches;
  all.max_abs = std::max(all.max_abs, part.max_abs);
  all.max_rel = std::max(all.max_rel, part.max_rel);
  const auto rank = [](const Difference::Mismatch& m) { return std::pair(m.gap, -m.number); };
  if (part.worst && (!all.worst || rank(*part.worst) > rank(*all.worst))) all.worst = part.worst;
}

struct Findings {
  Difference difference;
  PairSums<OrderlessSum> sums;

  void carry(Cargo& cargo) { cargo(difference, sums.count, sums.gaps, sums.aa, sums.ab, sums.bb); }
};

}  // namespace

Difference compare_values(const Expr& a, const Expr& b, const Tolerance& tolerance,
                          const Options& options) {
  const Dims strides = c_strides(a.shape());
  std::mutex mutex;
  Findings found;
  Difference& all = found.difference;
  PairSums<OrderlessSum>& sums = found.sums;
  const auto visit = [&](const Box& box, const ConstBlock& of_a, const ConstBlock& of_b) {
    Comparer comparer(of_a.dtype, of_b.dtype, tolerance);
    Difference part = compare_blocks(of_a, of_b, comparer);
    if (part.worst) {
      const Dims within = unravel(part.worst->number, box.count);
      part.worst->number = dot(box.start, strides) + dot(within, strides);
    }
    const std::scoped_lock lock(mutex);
    merge(all, part);
    add_sums(sums, comparer.sums());
  };
  const auto unite = [&](Team& team) {
    team.unite("a difference", found, [](Findings& own, const Findings& later) {
      merge(own.difference, later.difference);
      add_sums(own.sums, later.sums);
    });
  };
  visit_pairs(node_of(a), node_of(b), visit, options, {unite});
  if (sums.count > 0) all.rms = double(std::sqrt(sums.gaps.value() / Exact(sums.count)));
  const Exact norms = std::sqrt(sums.aa.value()) * std::sqrt(sums.bb.value());
  if (norms > 0) all.cosine = std::clamp(double(sums.ab.value() / norms), -1.0, 1.0);
  return all;
}

}  // namespace nxa
