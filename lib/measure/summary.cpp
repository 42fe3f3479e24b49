#include "measure/summary.hpp"

#include <cmath>
#include <random>

#include "engine/visit.hpp"
#include "measure/widened.hpp"
#include "nxa/ops.hpp"
#include "ops/expr.hpp"
#include "team/team.hpp"

namespace nxa {
namespace {

constexpr int most_bins = 16;
constexpr std::int64_t most_sampled = 1 << 16;

/// A tally whose squares are taken about its mean, so that two can be merged.
struct Moments : Tally<Exact> {
  Exact pivot = 0;

  void merge(const Moments& other) {
    nan += other.nan;
    zero += other.zero;
    if (other.finite == 0) return;
    if (finite == 0) {
      pivot = other.pivot;
      min = max = other.min;
    }
    const Exact shifted = other.sum + (other.pivot - pivot) * other.finite;
    if (finite > 0) {
      const Exact between = shifted / other.finite - sum / finite;
      squares += between * between * finite * other.finite / (finite + other.finite);
    }
    finite += other.finite;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    sum += shifted;
    total += other.total;
    squares += other.squares;
  }
};

/// Whether float64 held the values, and the squares of their distances, without harm.
bool is_accurate(const Tally<double>& tally, Dtype dtype) {
  if (is_wide_integer(dtype)) return tally.min > -0x1p53 && tally.max < 0x1p53;
  const double range = tally.max - tally.min;
  return std::isfinite(tally.total) && (range == 0 || (range > 0x1p-450 && range < 0x1p450));
}

void retally_exactly(const Widened& strip, std::int64_t count, Moments& moments) {
  moments.min = moments.max = moments.pivot;
  moments.sum = moments.squares = moments.total = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(strip.data()[i])) continue;
    const Exact value = strip.exact(i);
    const Exact distance = value - moments.pivot;
    moments.min = std::min(moments.min, value);
    moments.max = std::max(moments.max, value);
    moments.sum += distance;
    moments.total += value;
    moments.squares += distance * distance;
  }
}

Moments moments_of(const Widened& strip, std::int64_t count, Dtype dtype) {
  const double* values = strip.data();
  const std::int64_t first =
      std::find_if(values, values + count, [](double v) { return std::isfinite(v); }) - values;
  const Tally<double> fast = tally(values, strip.padded_count(), first < count ? values[first] : 0);
  const std::int64_t nan = fast.nan - (strip.padded_count() - count);
  Moments moments{
      {fast.finite, nan, fast.zero, fast.min, fast.max, fast.sum, fast.squares, fast.total}};
  if (first == count) return moments;
  moments.pivot = strip.exact(first);
  if (!is_accurate(fast, dtype)) retally_exactly(strip, count, moments);
  moments.squares = std::max(0.0L, moments.squares - moments.sum * moments.sum / moments.finite);
  return moments;
}

Moments moments_of(const ConstBlock& block) {
  Widened strip(block.dtype);
  Moments moments;
  const std::int64_t size = block.size();
  const int width = width_of(block.dtype);
  for (std::int64_t at = 0; at < size; at += measured_strip) {
    const std::int64_t count = std::min(measured_strip, size - at);
    strip.load(block.data + at * width, count);
    moments.merge(moments_of(strip, count, block.dtype));
  }
  return moments;
}

/// One element, at random, from each of equally long stretches of all the blocks in turn.
class Sample {
 public:
  Sample(Dtype dtype, std::int64_t size)
      : element_(dtype), stretch_(std::max<std::int64_t>(1, ceil_div(size, most_sampled))) {}

  void take_from(const ConstBlock& block) {
    const std::int64_t end = passed_ + block.size();
    while (next_ < end) {
      element_.load(block.data + (next_ - passed_) * width_of(block.dtype), 1);
      if (std::isfinite(element_.data()[0])) values_.push_back(element_.exact(0));
      next_ = (next_ / stretch_ + 1) * stretch_ + static_cast<std::int64_t>(random_() % stretch_);
    }
    passed_ = end;
  }

  /// The values stay with the rank that has taken them, until all are united.
  void carry(Cargo& cargo) { cargo(passed_, next_, random_); }
  [[nodiscard]] std::int64_t passed() const { return passed_; }

  void unite(Team& team) {
    team.unite("a sample", values_, [](std::vector<Exact>& own, const std::vector<Exact>& later) {
      own.insert(own.end(), later.begin(), later.end());
    });
  }

  [[nodiscard]] std::vector<std::int64_t> histogram(Exact min, Exact max, bool integers) const {
    const Exact range = max - min;
    const Exact width = integers ? std::ceil((range + 1) / most_bins) : range / most_bins;
    const auto bin_of = [&](Exact value) {
      return range == 0 ? 0 : std::min(static_cast<int>((value - min) / width), most_bins - 1);
    };
    std::vector<std::int64_t> counts(bin_of(max) + 1);
    for (const Exact value : values_) ++counts[bin_of(value)];
    // The sample may have missed the extremes.
    for (std::int64_t* end : {&counts.front(), &counts.back()}) {
      *end = std::max<std::int64_t>(*end, 1);
    }
    return counts;
  }

 private:
  Widened element_;
  std::int64_t stretch_;
  std::int64_t passed_ = 0;
  std::int64_t next_ = 0;
  std::minstd_rand random_;
  std::vector<Exact> values_;
};

}  // namespace

Summary summarize(const Expr& array, const Options& options) {
  Expr real = permute(array, memory_order(layout_of(array).strides()));
  if (kind_of(array.dtype()) == Kind::complex) {
    // The magnitude of an infinity beside a NaN would be infinite.
    real = where(isnan(real), std::nan(""), abs(cast(real, Dtype::complex128)));
  }

  Moments all;
  Sample sample(real.dtype(), real.size());
  const auto unite = [&](Team& team) {
    std::optional<Moments> last =
        sample.passed() == real.size() ? std::optional(all) : std::nullopt;
    team.unite("a summary", last, [](auto& own, const auto& later) { own = later ? later : own; });
    all = last.value();
    sample.unite(team);
  };
  visit_blocks(node_of(real),
               [&](const Box& /*box*/, const ConstBlock& values, const WaitForTurn& wait_for_turn) {
                 const Moments moments = moments_of(values);
                 wait_for_turn();
                 all.merge(moments);
                 sample.take_from(values);
               },
               options, {unite, [&](Cargo& cargo) { cargo(all, sample); }});

  Summary summary{real.size(), all.nan, real.size() - all.finite - all.nan, all.zero};
  if (all.finite > 0) {
    summary.finite = {
        .min = all.min,
        .max = all.max,
        .mean = static_cast<double>(std::clamp(all.total / all.finite, all.min, all.max)),
        .deviation = static_cast<double>(std::sqrt(all.squares / all.finite)),
        .histogram = sample.histogram(all.min, all.max, kind_of(real.dtype()) <= Kind::integer)};
  }
  return summary;
}

}  // namespace nxa
