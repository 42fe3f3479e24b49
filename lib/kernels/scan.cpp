// The compiler vectorises these loops, once for each SIMD target.
#include "kernels/scan.hpp"

#include <algorithm>
#include <cstring>

#include "array/memory.hpp"
#include "base/cargo.hpp"
#include "kernels/cast.hpp"
#include "kernels/copy.hpp"
#include "kernels/folds.hpp"
#include "kernels/simd.hpp"
#include "kernels/states.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace {

// A *step* has the State of one total, that State's `start`, and `next`, which takes in an Element
// and gives the total so far.

struct FloatSum {
  using Element = float;
  using State = std::array<double, 1>;
  static constexpr State start{-0.0};  // Unlike +0, it changes nothing that it is added to.
  static float next(State& state, float value) { return static_cast<float>(state[0] += value); }
};

struct DoubleSum {
  using Element = double;
  using State = std::array<double, 2>;
  static constexpr State start{-0.0, 0};
  static double next(State& state, double value) {
    fold::add_compensated(state[0], state[1], value);
    return fold::compensated(state[0], state[1]);
  }
};

struct IntegerSum {
  using Element = std::uint64_t;
  using State = std::array<Element, 1>;
  static constexpr State start{0};
  static Element next(State& state, Element value) { return state[0] += value; }
};

template <class Number, class Total>
struct Product {
  using Element = Number;
  using State = std::array<Total, 1>;
  static constexpr State start{1};
  static Number next(State& state, Number value) { return static_cast<Number>(state[0] *= value); }
};

template <class Real>
struct ComplexProduct {
  using Element = std::array<Real, 2>;
  using State = std::array<double, 2>;
  static constexpr State start{1, 0};
  static Element next(State& state, Element value) {
    const fold::Complex total = fold::multiply({state[0], state[1]}, {value[0], value[1]});
    state = {total.real, total.imag};
    return {static_cast<Real>(state[0]), static_cast<Real>(state[1])};
  }
};

/// Scans blocks of the result dtype. A complex sum is a real one of twice as many totals.
template <class Step>
class StepScanner final : public HostScanner {
  using Element = typename Step::Element;
  using State = typename Step::State;
  static constexpr std::int64_t width = sizeof(Element);

 public:
  StepScanner(Dtype from, Dtype to)
      : cast_(from, to, Overflow::warn), parts_(width_of(to) / width) {}

  void reset() override { totals_ = {}; }

  void carry(Cargo& cargo) override {
    cargo(totals_.plane_bytes);
    const std::int64_t bytes = totals_.plane_bytes * std::int64_t{std::tuple_size_v<State>};
    if (cargo.arrives()) totals_.data = memory_.take(bytes);
    cargo.bytes({totals_.data, std::size_t(bytes)});
  }

  std::vector<Block> totals(const Dims& shape) override {
    static_assert(sizeof(typename State::value_type) == 8);
    if (totals_.data == nullptr) start(product(shape) * parts_);
    std::vector<Block> planes(std::tuple_size_v<State>);
    for (std::int64_t k = 0; k < std::ssize(planes); ++k) {
      planes[k] = dense_block(totals_.data + k * totals_.plane_bytes,
                              parts_ == 1 ? Dtype::uint64 : Dtype::complex128, shape);
    }
    return planes;
  }

  void scan(const ConstBlock& values, int axis, const Block& results) override {
    if (results.size() == 0) return;
    const std::int64_t length = results.shape[axis];
    const std::int64_t lanes = c_strides(results.shape)[axis] * parts_;
    const std::int64_t count = results.size() * parts_ / length;
    if (totals_.data == nullptr) start(count);
    const std::byte* const from = densely(values, results);
    if (lanes < 8) {
      scan_each_lane(from, results.data, count, length, lanes);
    } else {
      scan_rows(from, results.data, count, length, lanes);
    }
  }

 private:
  HWY_FLATTEN void start(std::int64_t count) {
    const States totals{memory_.take(count * std::int64_t{sizeof(State)}),
                        count * std::int64_t{sizeof(typename State::value_type)}};
    NXA_INDEPENDENT_LANES
    for (std::int64_t lane = 0; lane < count; ++lane) store_state(Step::start, totals, lane);
    totals_ = totals;
  }

  /// The values, dense and of the result dtype: where they are, or else in the results' place.
  const std::byte* densely(const ConstBlock& values, const Block& results) const {
    const bool same_dtype = values.dtype == results.dtype;
    const std::int64_t size = values.size();
    if (is_dense(values)) {
      if (same_dtype) return values.data;
      cast_(values.data, results.data, size);
    } else if (same_dtype) {
      copy_block(values, results);
    } else {
      // They are gathered at the end of that place, and widen from its start without catching up.
      const std::int64_t narrow = width_of(values.dtype);
      const std::int64_t wide = width_of(results.dtype);
      std::byte* const gathered = results.data + size * (wide - narrow);
      copy_block(values, dense_block(gathered, values.dtype, values.shape));
      std::array<std::byte, 4096> strip;
      for (std::int64_t done = 0; done < size;) {
        const std::int64_t count = std::min(std::ssize(strip) / narrow, size - done);
        std::memcpy(strip.data(), gathered + done * narrow, count * narrow);
        cast_(strip.data(), results.data + done * wide, count);
        done += count;
      }
    }
    return results.data;
  }

  // Both loops scan the middle axis of [count / lanes, length, lanes]. `from` may be `to`.

  HWY_FLATTEN void scan_each_lane(const std::byte* from, std::byte* to, std::int64_t count,
                                  std::int64_t length, std::int64_t lanes) const {
    const States totals = totals_;
    for (std::int64_t first = 0; first < count; first += lanes) {
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        auto state = load_state<State>(totals, first + lane);
        for (std::int64_t i = first * length + lane; i < (first + lanes) * length; i += lanes) {
          store_unaligned(Step::next(state, load_unaligned<Element>(from, i)), to, i);
        }
        store_state(state, totals, first + lane);
      }
    }
  }

  HWY_FLATTEN void scan_rows(const std::byte* from, std::byte* to, std::int64_t count,
                             std::int64_t length, std::int64_t lanes) const {
    const States totals = totals_;
    for (std::int64_t first = 0; first < count; first += lanes) {
      for (std::int64_t row = 0; row < length; ++row, from += lanes * width, to += lanes * width) {
        NXA_INDEPENDENT_LANES
        for (std::int64_t lane = 0; lane < lanes; ++lane) {
          auto state = load_state<State>(totals, first + lane);
          store_unaligned(Step::next(state, load_unaligned<Element>(from, lane)), to, lane);
          store_state(state, totals, first + lane);
        }
      }
    }
  }

  CastKernel cast_;
  std::int64_t parts_;  // The totals of an element.
  Scratch memory_;
  States totals_;  // Null until the first block after a reset.
};

HostScanner* new_scanner(ReduceOp op, Dtype from) {
  const Dtype to = reduce_result_dtype(op, from);
  if (op == ReduceOp::sum) {
    switch (part_of(to)) {
      case Dtype::float32: return new StepScanner<FloatSum>(from, to);
      case Dtype::float64: return new StepScanner<DoubleSum>(from, to);
      default: return new StepScanner<IntegerSum>(from, to);
    }
  }
  switch (to) {
    case Dtype::float32: return new StepScanner<Product<float, double>>(from, to);
    case Dtype::float64: return new StepScanner<Product<double, double>>(from, to);
    case Dtype::complex64: return new StepScanner<ComplexProduct<float>>(from, to);
    case Dtype::complex128: return new StepScanner<ComplexProduct<double>>(from, to);
    default: return new StepScanner<Product<std::uint64_t, std::uint64_t>>(from, to);
  }
}

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nxa {

std::unique_ptr<HostScanner> make_scanner(ReduceOp op, Dtype dtype) {
  return std::unique_ptr<HostScanner>(NXA_SIMD_CHOOSE(new_scanner)(op, dtype));
}

}  // namespace nxa
#endif
