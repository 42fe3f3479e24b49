// A reduction keeps a state for each result. Where results are too few to keep the device busy,
// several threads share each one, and later launches merge their states in a fixed order.
#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "device/addresses.hpp"
#include "device/kernels.hpp"
#include "device/kernels/folds.hpp"
#include "device/kernels/launch.hpp"

namespace nxa::device {
namespace {

/// One kernel does all of these, so that there is only one to compile.
enum class Action : std::int64_t { add_values, add_states, finish };

/// As in the kernel. Share `s` of a result takes every `shares`th item from item `s` on, or else
/// the `s`th stretch of items.
struct Work {
  Action action{};
  std::int64_t starts_empty = 0;
  std::int64_t results = 0;
  std::int64_t length = 0;  ///< The items of each result: states, or packs of values.
  std::int64_t shares = 1;
  std::int64_t stretch = 0;
  std::int64_t shares_adjoin = 0;  ///< Whether neighbouring threads work on the same result.
  std::int64_t number = 0;
  Index result_extent{};
  Index to_strides{};
  Index from_strides{};
  Index item_extent{};
  Index item_strides{};
  Index number_strides{};
};

constexpr std::string_view reduce_kernel = R"(
enum { ADD_VALUES, ADD_STATES, FINISH };
typedef struct {
  i64 action, starts_empty, results, length, shares, stretch, shares_adjoin, number;
  Index result_extent, to_strides, from_strides, item_extent, item_strides, number_strides;
} Work;

/* Within a whole pack the compiler knows the counts, which spares a variance its divisions. */
FUNCTION State fold_pack(GLOBAL Value* first, i64 stride, int count, i64 number, i64 number_step) {
  LOAD_PACK(Value, values, first, stride, count)
  State state = single(values.at[0], number);
  if (count == PACK) {
    #pragma unroll
    for (int k = 1; k < PACK; ++k) {
      state = merge(state, single(values.at[k], number + k * number_step));
    }
  } else {
    for (int k = 1; k < count; ++k) {
      state = merge(state, single(first[k * stride], number + k * number_step));
    }
  }
  return state;
}

KERNEL void reduce(const Work work, u64 ddof, POINTER(to), POINTER(from), THREADS) {
  OWN_NUMBER(n);
  if (work.action == FINISH) {
    AT(Result, to)[n] = result_of(AT(State, from)[n], ddof);
    return;
  }
  const i64 share = work.shares_adjoin ? n % work.shares : n / work.results;
  const Index index =
      index_of(work.shares_adjoin ? n / work.shares : n % work.results, work.result_extent);
  GLOBAL State* own = AT(State, to) + share * work.results + position(index, work.to_strides);
  const i64 first = position(index, work.from_strides);
  State state = empty();
  if (!work.starts_empty) state = *own;
  const i64 start = work.stretch ? share * work.stretch : share;
  const i64 end = work.stretch && start + work.stretch < work.length ? start + work.stretch
                                                                     : work.length;
  const i64 step = work.stretch ? 1 : work.shares;
  if (work.action == ADD_STATES) {
    #pragma unroll 8
    for (i64 i = start; i < end; i += step) {
      state = merge(state, AT(State, from)[first + i * work.results]);
    }
  } else {
    for (i64 i = start; i < end; i += step) {
      const Index item = pack_at(i, work.item_extent);
      state = merge(state, fold_pack(AT(Value, from) + first + position(item, work.item_strides),
                                     work.item_strides.at[0],
                                     pack_count(item.at[0], work.item_extent.at[0]),
                                     work.number + position(item, work.number_strides),
                                     work.number_strides.at[0]));
    }
  }
  *own = state;
}
)";

/// How many states one thread merges.
constexpr std::int64_t merged_at_once = 32;

/// `work`, on results that lie densely on both sides.
Work in_a_row(Work work) {
  work.result_extent = {work.results, 1, 1, 1, 1};
  work.to_strides = work.from_strides = {1};
  return work;
}

class DeviceAccumulator final : public Accumulator {
 public:
  DeviceAccumulator(Driver& driver, const Reduction& reduction, Dtype dtype)
      : driver_(driver),
        fold_(reduction_fold(driver.properties(), reduction, dtype)),
        ddof_(reduction.ddof),
        pack_(pack_of_fold(driver, dtype)),
        memory_(driver),
        shared_(driver) {}

  void reset(const Dims& shape) override {
    strides_ = c_strides(shape);
    size_ = product(shape);
    states_ = pointer_at(memory_.take(size_ * fold_.state_bytes));
    launch(in_a_row({.action = Action::add_states, .starts_empty = 1, .results = size_}), states_,
           states_);
  }

  void add(const ConstBlock& values, const Dims& first, std::int64_t number,
           const Dims& number_strides) override {
    const ConstBlock kept = values.permuted(all_axes(first.size()));
    const ConstBlock reduced = values.permuted(other_axes(values.rank(), all_axes(first.size())));
    for_each_walk(kept.shape, {kept.strides, strides_}, [&](const Walk& results) {
      const Pointer to = states_ + (dot(first, strides_) + results.offsets[1]) * fold_.state_bytes;
      for_each_walk(reduced.shape, {reduced.strides, number_strides}, [&](const Walk& items) {
        add_values({.action = Action::add_values,
                    .results = results.count,
                    .length = packs_in(items, pack_),
                    .number = number + items.offsets[1],
                    .result_extent = results.extent,
                    .to_strides = results.strides[1],
                    .from_strides = results.strides[0],
                    .item_extent = items.extent,
                    .item_strides = items.strides[0],
                    .number_strides = items.strides[1]},
                   to, pointer_into(values, results.offsets[0] + items.offsets[0]));
      });
    });
  }

  void merge(const Accumulator& other) override {
    launch(in_a_row({.action = Action::add_states, .results = size_, .length = 1}), states_,
           dynamic_cast<const DeviceAccumulator&>(other).states_);
  }

  void finish(std::byte* results) const override {
    launch({.action = Action::finish, .results = size_}, pointer_at(results), states_);
  }

  std::int64_t bytes_per_result() const override { return fold_.state_bytes; }

 private:
  void launch(const Work& work, Pointer to, Pointer from) const {
    if (kernel_ == nullptr) {
      kernel_ =
          &kernel_of(driver_, pack_text(pack_) + fold_.text + std::string(reduce_kernel), "reduce");
    }
    launch_threads(driver_, *kernel_,
                   Arguments().value(work).value(ddof_).pointer(to).pointer(from),
                   work.results * work.shares);
  }

  void add_values(const Work& work, Pointer to, Pointer values) {
    // A GPU reads fastest when neighbouring threads read neighbouring values, and a CPU when each
    // reads a stretch.
    const bool along_items =
        work.results == 1 || std::abs(work.item_strides[0]) < std::abs(work.from_strides[0]);
    const std::int64_t least = along_items && driver_.properties().gpu ? 32 : 1;
    std::int64_t shares =
        std::min(std::max(enough_threads(driver_) / work.results, least), work.length / 8);
    if (shares <= 1) return launch(work, to, values);

    const Pointer shared = pointer_at(shared_.take(shares * work.results * fold_.state_bytes));
    Index dense{1};
    for (int k = 1; k < walk_rank; ++k) dense[k] = dense[k - 1] * work.result_extent[k - 1];
    Work next = work;
    next.starts_empty = 1;
    next.shares = shares;
    next.shares_adjoin = along_items ? 1 : 0;
    next.stretch = driver_.properties().gpu ? 0 : ceil_div(work.length, shares);
    next.to_strides = dense;
    launch(next, shared, values);

    next.action = Action::add_states;
    next.shares_adjoin = next.stretch = 0;
    next.from_strides = dense;
    for (; shares > merged_at_once; shares = next.shares) {
      next.length = shares;
      next.shares = ceil_div(shares, merged_at_once);
      launch(next, shared, shared);
    }
    next.starts_empty = 0;
    next.length = shares;
    next.shares = 1;
    next.to_strides = work.to_strides;
    launch(next, to, shared);
  }

  Driver& driver_;
  Fold fold_;
  double ddof_;
  int pack_;
  mutable Kernel* kernel_ = nullptr;  // Planning makes accumulators too, and compiles nothing.
  Reserve memory_;
  Reserve shared_;
  Dims strides_;  // Of the results.
  std::int64_t size_ = 0;
  Pointer states_;
};

}  // namespace

std::unique_ptr<Accumulator> make_accumulator(Driver& driver, const Reduction& reduction,
                                              Dtype dtype) {
  return std::make_unique<DeviceAccumulator>(driver, reduction, dtype);
}

}  // namespace nxa::device
