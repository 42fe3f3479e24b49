// Copies in which a byte shuffle of a few source vectors gives a vector of the destination.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "array/axes.hpp"
#include "kernels/simd.hpp"
#include "kernels/strided_copy.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shuffled_copy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

void shuffle_runs(StridedCopy& /*copy*/) {}

#else

namespace hn = hwy::HWY_NAMESPACE;

constexpr int vector_bytes = 16;
constexpr int most_loads = 4;

/// The innermost axes of a copy, as far as they fill a run of the destination within one vector.
struct Period {
  int rank = 0;
  std::int64_t bytes;
  std::array<std::int64_t, vector_bytes> sources{};  ///< Of each byte, from the period's first.

  explicit Period(const StridedCopy& copy) : bytes(copy.width) {
    for (int i = 0; i < bytes; ++i) sources[i] = i;
    for (const CopyAxis& axis : copy.axes) {
      if (axis.to != bytes || axis.extent * bytes > vector_bytes) break;
      repeat(axis.extent, axis.from);
      ++rank;
    }
  }

  void repeat(std::int64_t times, std::int64_t stride) {
    for (auto i = bytes; i < times * bytes; ++i) sources[i] = sources[i - bytes] + stride;
    bytes *= times;
  }

  [[nodiscard]] std::int64_t low() const {
    return *std::min_element(sources.begin(), sources.begin() + bytes);
  }
  [[nodiscard]] std::int64_t high() const {
    return *std::max_element(sources.begin(), sources.begin() + bytes) + 1;
  }
};

/// At each of `steps`, makes `period` from the `loads` vectors that lie from `window` on.
template <int loads>
void shuffle(const StridedCopy& outer, const Period& period, std::int64_t window, CopyAxis steps) {
  const hn::Full128<std::uint8_t> d;
  hn::Vec<decltype(d)> picks[loads];  // GCC cannot construct NEON vectors in a std::array.
  for (int k = 0; k < loads; ++k) {
    constexpr std::uint8_t gives_zero = 0x80;
    std::array<std::uint8_t, vector_bytes> indices;
    for (int i = 0; i < vector_bytes; ++i) {
      const std::int64_t index = period.sources[i] - window - k * vector_bytes;
      indices[i] = index >= 0 && index < vector_bytes ? index : gives_zero;
    }
    picks[k] = hn::LoadU(d, indices.data());
  }
  const auto shuffle_run = [&](const std::byte* from, std::byte* to) HWY_ATTR {
    // Copies stay in registers; the originals would be loaded again after each store of bytes.
    hn::Vec<hn::Full128<std::uint8_t>> local_picks[loads];
#pragma GCC unroll 4
    for (int k = 0; k < loads; ++k) local_picks[k] = picks[k];
    const auto [count, from_step, to_step] = steps;
    from += window;
#pragma GCC unroll 2
    for (std::int64_t i = 0; i < count; ++i) {
      const auto* source = reinterpret_cast<const std::uint8_t*>(from + i * from_step);
      auto result = hn::Zero(d);
#pragma GCC unroll 4
      for (int k = 0; k < loads; ++k) {
        const auto loaded = hn::LoadU(d, source + k * vector_bytes);
        result = hn::Or(result, hn::TableLookupBytesOr0(loaded, local_picks[k]));
      }
      hn::StoreU(result, d, reinterpret_cast<std::uint8_t*>(to + i * to_step));
    }
  };
  for_each_position(outer.axes, outer.from, outer.to, shuffle_run);
}

void shuffle_runs(StridedCopy& copy) {
  if (copy.width > vector_bytes / 2) return;
  Period period(copy);
  const int rank = period.rank;
  if (rank == copy.axes.size()) return;
  CopyAxis& run = copy.axes[rank];
  if (run.to != period.bytes || run.from == 0) return;
  const std::int64_t reach = period.high() - period.low();
  const std::int64_t per_step = vector_bytes / period.bytes;
  period.repeat(per_step, run.from);
  const std::int64_t loads = ceil_div(period.high() - period.low(), vector_bytes);
  if (loads > most_loads || period.bytes / copy.width < 2 * loads) return;

  // Loads and stores overshoot in the direction of travel, so stop short of the run's end.
  const std::int64_t loaded = loads * vector_bytes;
  const std::int64_t window = run.from > 0 ? period.low() : period.high() - loaded;
  const std::int64_t needed = 1 + std::max(per_step, ceil_div(loaded - reach, std::abs(run.from)));
  if (run.extent < needed) return;
  const CopyAxis steps{(run.extent - needed) / per_step + 1, per_step * run.from, period.bytes};

  StridedCopy outer = copy;
  for (int k = 0; k <= rank; ++k) outer.axes.take(0);
  constexpr std::array kernels{shuffle<1>, shuffle<2>, shuffle<3>, shuffle<most_loads>};
  kernels[loads - 1](outer, period, window, steps);

  copy.from += steps.extent * steps.from;
  copy.to += steps.extent * steps.to;
  run.extent -= steps.extent * per_step;
}

#endif

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void nxa::shuffle_what_repeats(StridedCopy& copy) { NXA_SIMD_CHOOSE(shuffle_runs)(copy); }
#endif
