// The compiler vectorises these loops, once for each SIMD target.
#include "kernels/fold_loops.hpp"

#include "kernels/folds.hpp"
#include "kernels/simd.hpp"
#include "kernels/states.hpp"
#include "kernels/unaligned.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fold_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace {

template <class Fold>
concept FiltersAtRunTime = std::is_same_v<decltype(Fold::filter), fold::Filter>;

template <class Fold>
class Loops final : public FoldLoops {
  using Value = typename Fold::Value;
  using State = typename Fold::State;
  static constexpr bool is_numbered = std::is_same_v<Fold, fold::ExtremeNumber<Value>>;
  static constexpr bool is_complex = std::is_same_v<Value, fold::Complex>;

  // They speed up short axes, and are worth their compile time only for what is often run.
  static constexpr bool has_short_batches =
      (HWY_TARGET & (HWY_SCALAR | HWY_EMU128)) == 0 && !is_complex && !FiltersAtRunTime<Fold>;

 public:
  Loops(const Fold& fold, Dtype value, Dtype result)
      : FoldLoops({.value = value,
                   .result = result,
                   .word = sizeof(typename State::value_type) == 8 ? Dtype::uint64 : value,
                   .planes = std::tuple_size_v<State>}),
        fold_(fold) {}

  HWY_FLATTEN void clear(States states, std::int64_t lanes) const override {
    NXA_INDEPENDENT_LANES
    for (std::int64_t lane = 0; lane < lanes; ++lane) store_state(Fold::empty, states, lane);
  }

  void add(States states, const Rows& rows, std::int64_t lanes) const override {
    constexpr int batch = 4;
    std::int64_t row = 0;
    for (; row + batch <= rows.count; row += batch) add_batch<batch>(states, rows, row, lanes);
    if constexpr (has_short_batches) {
      if (rows.count - row == 3) return add_batch<3>(states, rows, row, lanes);
      if (rows.count - row == 2) return add_batch<2>(states, rows, row, lanes);
    }
    for (; row < rows.count; ++row) add_batch<1>(states, rows, row, lanes);
  }

  HWY_FLATTEN void merge(States into, States from, std::int64_t lanes,
                         std::int64_t number_offset) const override {
    NXA_INDEPENDENT_LANES
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      auto state = load_state<State>(into, lane);
      if constexpr (is_numbered) {
        Fold::merge(state, load_state<State>(from, lane), number_offset);
      } else {
        Fold::merge(state, load_state<State>(from, lane));
      }
      store_state(state, into, lane);
    }
  }

  HWY_FLATTEN void finish(States states, std::int64_t lanes, std::byte* results) const override {
    const Fold fold = fold_;
    NXA_INDEPENDENT_LANES
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      store_unaligned(fold.result(load_state<State>(states, lane)), results, lane);
    }
  }

 private:
  template <int n>
  HWY_FLATTEN void add_batch(States states, Rows rows, std::int64_t first,
                             std::int64_t lanes) const {
    const Fold fold = fold_;  // No store can change a copy.
    const std::byte* const values = rows.data + first * rows.stride_bytes;
    NXA_INDEPENDENT_LANES
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      std::array<Value, n> batch;
#pragma GCC unroll 4
      for (int i = 0; i < n; ++i) {
        const std::byte* const row = values + i * rows.stride_bytes;
        if constexpr (is_complex) {
          batch[i].real = reinterpret_cast<const double*>(row)[2 * lane];
          batch[i].imag = reinterpret_cast<const double*>(row)[2 * lane + 1];
        } else {
          batch[i] = load_unaligned<Value>(row, lane);
        }
      }
      auto state = load_state<State>(states, lane);
      if constexpr (is_numbered) {
        fold.add(state, batch, rows.number + first * rows.number_step, rows.number_step);
      } else {
        fold.add(state, batch);
      }
      store_state(state, states, lane);
    }
  }

  Fold fold_;
};

template <class Fold>
FoldLoops* loops_of(const Fold& fold, Dtype value, Dtype result) {
  return new Loops<Fold>(fold, value, result);
}

/// The dtype whose bits are ranked in place of `dtype`'s.
Dtype ranked_dtype(Dtype dtype) {
  if (dtype == Dtype::float4_e2m1fn) return Dtype::float32;
  if (dtype == Dtype::int4) return Dtype::int8;
  return dtype == Dtype::boolean || is_sub_byte(dtype) ? Dtype::uint8 : dtype;
}

template <class Key>
FoldLoops* ranking_loops(const Reduction& reduction, Dtype dtype) {
  const ReduceOp op = reduction.op;
  const bool is_arg = op == ReduceOp::argmax || op == ReduceOp::argmin;
  const bool is_least = op == ReduceOp::min || op == ReduceOp::argmin || op == ReduceOp::all;
  const Ranking<Key> ranking = ranking_of<Key>(
      dtype, {.reversed = is_least, .nan_is_lowest = reduction.skip_nan, .zeros_tie = is_arg});
  if (is_arg) return loops_of(fold::ExtremeNumber<Key>{ranking}, dtype, Dtype::int64);
  return loops_of(fold::Extreme<Key>{ranking}, dtype,
                  dtype == Dtype::boolean ? Dtype::uint8 : dtype);
}

FoldLoops* extreme_loops(const Reduction& reduction, Dtype dtype) {
  switch (width_of(dtype)) {
    case 1: return ranking_loops<std::int8_t>(reduction, dtype);
    case 2: return ranking_loops<std::int16_t>(reduction, dtype);
    case 4: return ranking_loops<std::int32_t>(reduction, dtype);
    default: return ranking_loops<std::int64_t>(reduction, dtype);
  }
}

template <class Real, class Which>
FoldLoops* moment_loops(const Reduction& reduction, Which filter) {
  constexpr Dtype value = std::is_same_v<Real, float> ? Dtype::float32 : Dtype::float64;
  const auto loops = [](const auto& fold) { return loops_of(fold, value, Dtype::float64); };
  if (reduction.op == ReduceOp::sum) return loops(fold::FloatSum<Real, false, Which>{filter});
  return loops(fold::Variance<Real, Which>{filter, reduction.ddof, reduction.op == ReduceOp::std});
}

template <class Real>
FoldLoops* real_loops(const Reduction& reduction) {
  constexpr Dtype value = std::is_same_v<Real, float> ? Dtype::float32 : Dtype::float64;
  const fold::Filter filter{!reduction.skip_nan};
  if (reduction.op == ReduceOp::mean) {
    return reduction.length > 0 && !reduction.skip_nan
               ? loops_of(fold::MeanOfAll<Real>{{}, double(reduction.length)}, value,
                          Dtype::float64)
               : loops_of(fold::FloatSum<Real, true, fold::Filter>{filter}, value, Dtype::float64);
  }
  if (reduction.op == ReduceOp::prod) {
    return loops_of(fold::FloatProduct{filter}, Dtype::float64, Dtype::float64);
  }
  if (reduction.op == ReduceOp::norm) {
    return std::is_same_v<Real, float>
               ? loops_of(fold::NarrowNorm{{filter}}, Dtype::float32, Dtype::float64)
               : loops_of(fold::Norm{filter}, Dtype::float64, Dtype::float64);
  }
  if (reduction.op == ReduceOp::tally) {
    return loops_of(fold::Tally<Real>{{filter}}, value, Dtype::complex128);
  }
  return reduction.skip_nan ? moment_loops<Real>(reduction, filter)
                            : moment_loops<Real>(reduction, fold::KeepAll{});
}

FoldLoops* integer_loops(ReduceOp op, Dtype dtype, Dtype result) {
  if (op == ReduceOp::prod) return loops_of(fold::IntegerProduct{}, result, result);
  if (bits_of(dtype) <= 8 && !is_signed(dtype)) {
    return loops_of(fold::IntegerSum<std::uint8_t, std::uint16_t>{}, Dtype::uint8, result);
  }
  if (bits_of(dtype) <= 16 && is_signed(dtype)) {
    return loops_of(fold::IntegerSum<std::int16_t, std::int32_t>{}, Dtype::int16, result);
  }
  return loops_of(fold::IntegerSum<std::uint64_t>{}, result, result);
}

template <class Which>
FoldLoops* complex_moment_loops(const Reduction& reduction, Which filter) {
  constexpr Dtype complex = Dtype::complex128;
  const auto loops = []<class Part>(const Part& part, Dtype result) {
    return loops_of(fold::ByParts<Part>{part}, complex, result);
  };
  const ReduceOp op = reduction.op;
  if (op == ReduceOp::sum) return loops(fold::FloatSum<double, false, Which>{filter}, complex);
  if (op == ReduceOp::mean) return loops(fold::FloatSum<double, true, Which>{filter}, complex);
  return loops(fold::Variance<double, Which>{filter, reduction.ddof, op == ReduceOp::std},
               Dtype::float64);
}

FoldLoops* arithmetic_loops(const Reduction& reduction, Dtype dtype) {
  if (reduction.weighted) {
    const fold::WeightedVariance fold{reduction.ddof, reduction.op == ReduceOp::std};
    return loops_of(fold, Dtype::complex128, Dtype::float64);
  }
  if (kind_of(dtype) == Kind::complex) return complex_moment_loops(reduction, fold::KeepAll{});
  const Dtype result = reduce_result_dtype(reduction.op, dtype);
  if (kind_of(result) == Kind::integer) return integer_loops(reduction.op, dtype, result);
  return dtype == Dtype::float32 || bits_of(dtype) <= 16 ? real_loops<float>(reduction)
                                                         : real_loops<double>(reduction);
}

FoldLoops* new_loops(const Reduction& reduction, Dtype dtype) {
  switch (reduction.op) {
    case ReduceOp::any:
    case ReduceOp::all: return extreme_loops(reduction, Dtype::boolean);
    case ReduceOp::max:
    case ReduceOp::min:
    case ReduceOp::argmax:
    case ReduceOp::argmin: return extreme_loops(reduction, ranked_dtype(dtype));
    default: return arithmetic_loops(reduction, dtype);
  }
}

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nxa {

std::unique_ptr<FoldLoops> make_fold_loops(const Reduction& reduction, Dtype dtype) {
  const bool is_product = reduction.op == ReduceOp::prod;
  if (kind_of(dtype) == Kind::complex && (is_product || reduction.skip_nan)) {
    // These do not vectorise, so the baseline's serve every target.
    const fold::Filter filter{!reduction.skip_nan};
    return std::unique_ptr<FoldLoops>(
        is_product ? HWY_NAMESPACE::loops_of(fold::ComplexProduct{filter}, Dtype::complex128,
                                             Dtype::complex128)
                   : HWY_NAMESPACE::complex_moment_loops(reduction, filter));
  }
  return std::unique_ptr<FoldLoops>(NXA_SIMD_CHOOSE(new_loops)(reduction, dtype));
}

}  // namespace nxa
#endif
