// A thread scans one stretch of one line. Where lines are few, each is cut into stretches, whose
// totals are a shorter line, which is scanned in the same way: that gives each stretch its start.
#include <algorithm>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "device/addresses.hpp"
#include "device/kernels.hpp"
#include "device/kernels/folds.hpp"
#include "device/kernels/launch.hpp"

namespace nxa::device {
namespace {

/// As in the kernel, which works along the middle axis of [lines / pitch, length, pitch].
struct Level {
  std::int64_t scans = 0;  ///< If not, it only totals its stretches.
  std::int64_t starts_empty = 0;
  std::int64_t lines = 0;
  std::int64_t length = 0;
  std::int64_t pitch = 0;
  std::int64_t span = 1;   ///< The values that one item stands for. Past 1, items are states.
  std::int64_t items = 0;  ///< Of each line.
  std::int64_t stretch = 0;

  [[nodiscard]] std::int64_t stretches() const { return ceil_div(items, stretch); }
};

// `above` has a state for each stretch. For the one stretch of the top level, that is the carry
// from one block to the next.
constexpr std::string_view scan_kernel = R"(
typedef struct { i64 scans, starts_empty, lines, length, pitch, span, items, stretch; } Level;

KERNEL void scan(const Level w, POINTER(results), POINTER(values), POINTER(states), POINTER(above),
                 THREADS) {
  OWN_NUMBER(n);
  const i64 line = n % w.lines, start = n / w.lines * w.stretch;
  const i64 end = start + w.stretch < w.items ? start + w.stretch : w.items;
  const i64 first = line / w.pitch * w.length * w.pitch + line % w.pitch;
  State state = empty();
  if (w.scans && !w.starts_empty) state = AT(State, above)[n];
  for (i64 i = start; w.span == 1 && i < end; i += PACK) {
    const int count = pack_count(i, end);
    LOAD_PACK(Value, taken, AT(Value, values) + first + i * w.pitch, w.pitch, count)
    PACK_OF(Result, totals);
    #pragma unroll
    for (int k = 0; k < PACK; ++k) {
      const State next = single(taken.at[k], 0);
      if (k < count) state = w.scans ? extend(state, next) : merge(state, next);
      if (w.scans) totals.at[k] = result_of(state, 0);
    }
    if (w.scans) STORE_PACK(totals, AT(Result, results) + first + i * w.pitch, w.pitch, count)
  }
  for (i64 i = start; w.span > 1 && i < end; ++i) {
    const State next = AT(State, states)[i * w.lines + line];
    if (w.scans) AT(State, states)[i * w.lines + line] = state;
    if (w.scans && may_overflow(state, next)) {
      for (i64 k = i * w.span; k < (i + 1) * w.span && k < w.length; ++k) {
        state = extend(state, single(AT(Value, values)[first + k * w.pitch], 0));
      }
    } else {
      state = w.scans ? extend(state, next) : merge(state, next);
    }
  }
  AT(State, above)[n] = state;
}
)";

/// A multiple of every pack.
constexpr std::int64_t shortest_stretch = 32;

class DeviceScanner final : public Scanner {
 public:
  DeviceScanner(Driver& driver, ReduceOp op, Dtype dtype)
      : driver_(driver),
        fold_(scan_fold(driver.properties(), op, dtype)),
        pack_(pack_of_fold(driver, reduce_result_dtype(op, dtype))),
        dense_(driver),
        carries_(driver),
        totals_(driver) {}

  void reset() override { starts_empty_ = true; }

  void scan(const ConstBlock& values, int axis, const Block& results) override {
    std::vector<Level> levels = levels_of(values.shape, axis);
    const std::vector<Pointer> above = states_above(levels);
    levels.back().starts_empty = std::exchange(starts_empty_, false) ? 1 : 0;
    const Pointer from = pointer_at(densely(values));
    Kernel& kernel =
        kernel_of(driver_, pack_text(pack_) + fold_.text + std::string(scan_kernel), "scan");
    const auto launch = [&](std::size_t i, bool scans) {
      levels[i].scans = scans ? 1 : 0;
      Arguments arguments;
      arguments.value(levels[i]).pointer(pointer_at(results.data)).pointer(from);
      arguments.pointer(above[i > 0 ? i - 1 : 0]).pointer(above[i]);
      launch_threads(driver_, kernel, arguments, levels[i].lines * levels[i].stretches());
    };
    for (std::size_t i = 0; i + 1 < levels.size(); ++i) launch(i, /*scans=*/false);
    for (std::size_t i = levels.size(); i-- > 0;) launch(i, /*scans=*/true);
  }

 private:
  /// From the values up to a level of one stretch.
  std::vector<Level> levels_of(const Dims& shape, int axis) const {
    Level level{.lines = product(shape) / shape[axis],
                .length = shape[axis],
                .pitch = c_strides(shape)[axis],
                .items = shape[axis]};
    const std::int64_t wanted = std::max<std::int64_t>(enough_threads(driver_) / level.lines, 1);
    level.stretch = ceil_div(level.length, wanted * shortest_stretch) * shortest_stretch;
    std::vector levels{level};
    while (level.stretches() > 1) {
      level.span *= level.stretch;
      level.items = level.stretches();
      level.stretch = shortest_stretch;
      levels.push_back(level);
    }
    return levels;
  }

  std::vector<Pointer> states_above(const std::vector<Level>& levels) {
    const std::int64_t row_bytes = levels[0].lines * fold_.state_bytes;
    std::int64_t rows = 0;
    for (const Level& level : std::span(levels).subspan(1)) rows += level.items;
    Pointer next = pointer_at(totals_.take(rows * row_bytes));
    std::vector<Pointer> above;
    for (const Level& level : std::span(levels).subspan(1)) {
      above.push_back(std::exchange(next, next + level.items * row_bytes));
    }
    above.push_back(pointer_at(carries_.take(row_bytes)));
    return above;
  }

  const std::byte* densely(const ConstBlock& values) {
    if (is_dense(values)) return values.data;
    std::byte* data = dense_.take(values.size() * width_of(values.dtype));
    copy_block(driver_, values, dense_block(data, values.dtype, values.shape));
    return data;
  }

  Driver& driver_;
  Fold fold_;
  int pack_;
  bool starts_empty_ = true;
  Reserve dense_;
  Reserve carries_;
  Reserve totals_;
};

}  // namespace

std::unique_ptr<Scanner> make_scanner(Driver& driver, ReduceOp op, Dtype dtype) {
  return std::make_unique<DeviceScanner>(driver, op, dtype);
}

}  // namespace nxa::device
