// A thread scans one stretch of one line. Where lines are few, each is cut into stretches: their
// totals come first, then the running total before each, and then the scan itself.
#include <algorithm>
#include <cmath>
#include <utility>

#include "array/fail.hpp"
#include "device/addresses.hpp"
#include "device/kernels.hpp"
#include "device/kernels/folds.hpp"
#include "device/kernels/launch.hpp"

namespace nxa::device {
namespace {

enum class Phase : std::int64_t { total, carry, scan };

/// As in the kernel, which scans the middle axis of [lines / pitch, length, pitch].
struct Lines {
  Phase phase{};
  std::int64_t starts_empty = 0;
  std::int64_t lines = 0;
  std::int64_t length = 0;
  std::int64_t pitch = 0;
  std::int64_t stretch = 0;
  std::int64_t stretches = 0;
};

constexpr std::string_view scan_kernel = R"(
enum { TOTAL, CARRY, SCAN };
typedef struct { i64 phase, starts_empty, lines, length, pitch, stretch, stretches; } Lines;

KERNEL void scan(const Lines w, POINTER(results), POINTER(values), POINTER(carries),
                 POINTER(totals), THREADS) {
  OWN_NUMBER(n);
  const Rules rules = {0, 0};
  const int carries_on = w.phase == CARRY || w.stretches == 1;
  State state = empty();
  if (carries_on && !w.starts_empty) state = AT(State, carries)[n];
  if (w.phase == CARRY) {
    for (i64 i = n; i < w.stretches * w.lines; i += w.lines) {
      const State total = AT(State, totals)[i];
      AT(State, totals)[i] = state;
      state = merge(state, total);
    }
  } else {
    if (w.phase == SCAN && !carries_on) state = AT(State, totals)[n];
    const i64 line = n % w.lines, start = n / w.lines * w.stretch;
    const i64 first = line / w.pitch * w.length * w.pitch + line % w.pitch;
    for (i64 i = start; i < start + w.stretch && i < w.length; ++i) {
      state = merge(state, single(AT(Value, values)[first + i * w.pitch], 0, rules));
      if (w.phase == SCAN) AT(Result, results)[first + i * w.pitch] = result_of(state, rules);
    }
    if (w.phase == TOTAL) AT(State, totals)[n] = state;
  }
  if (carries_on) AT(State, carries)[n] = state;
}
)";

class DeviceScanner final : public Scanner {
 public:
  DeviceScanner(Driver& driver, ReduceOp op, Dtype dtype)
      : driver_(driver),
        fold_(scan_fold(driver.properties(), op, dtype)),
        // One stretch's product could overflow, where the running one is 0.
        may_cut_(op == ReduceOp::sum || kind_of(dtype) < Kind::floating),
        dense_(driver),
        carries_(driver),
        totals_(driver) {}

  void reset() override { starts_empty_ = true; }

  void scan(const ConstBlock& values, int axis, const Block& results) override {
    Lines work{.starts_empty = std::exchange(starts_empty_, false) ? 1 : 0,
               .lines = values.size() / values.shape[axis],
               .length = values.shape[axis],
               .pitch = c_strides(values.shape)[axis]};
    const auto root = static_cast<std::int64_t>(std::sqrt(static_cast<double>(work.length)));
    const std::int64_t most = may_cut_ && work.length >= 64 ? root : 1;
    work.stretch = ceil_div(
        work.length, std::clamp<std::int64_t>(enough_threads(driver_) / work.lines, 1, most));
    work.stretches = ceil_div(work.length, work.stretch);

    const std::int64_t threads = work.lines * work.stretches;
    const Pointer from = pointer_at(densely(values));
    const Pointer carries = pointer_at(carries_.take(work.lines * fold_.state_bytes));
    const Pointer totals =
        work.stretches > 1 ? pointer_at(totals_.take(threads * fold_.state_bytes)) : carries;
    Kernel& kernel = kernel_of(driver_, fold_.text + std::string(scan_kernel), "scan");
    for (const Phase phase : {Phase::total, Phase::carry, Phase::scan}) {
      if (work.stretches == 1 && phase != Phase::scan) continue;
      work.phase = phase;
      Arguments arguments;
      arguments.value(work).pointer(pointer_at(results.data)).pointer(from);
      launch_threads(driver_, kernel, arguments.pointer(carries).pointer(totals),
                     phase == Phase::carry ? work.lines : threads);
    }
  }

 private:
  const std::byte* densely(const ConstBlock& values) {
    if (is_dense(values)) return values.data;
    std::byte* data = dense_.take(values.size() * width_of(values.dtype));
    copy_block(driver_, values, dense_block(data, values.dtype, values.shape));
    return data;
  }

  Driver& driver_;
  Fold fold_;
  bool may_cut_;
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
