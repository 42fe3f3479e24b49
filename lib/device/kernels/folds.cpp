#include "device/kernels/folds.hpp"

#include <array>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "device/kernels.hpp"
#include "device/kernels/cast.hpp"
#include "device/kernels/launch.hpp"

namespace nxa::device {
namespace {

// These fold `Wide widened(Value)`.

constexpr std::string_view wrapping_fold = R"(
typedef u64 State;
FUNCTION State empty() { return OP == PROD; }
FUNCTION State single(Value value, i64 number) { return (u64)widened(value); }
FUNCTION State merge(State a, State b) { return OP == PROD ? a * b : a + b; }
FUNCTION Result result_of(State state, u64 ddof) { return (Result)state; }
)";

// With Knuth's two-sum where the values are as precise as the total.
constexpr std::string_view float_sum_fold = R"(
typedef struct { double sum[PARTS], error[PARTS], count; } State;
FUNCTION State empty() {
  State state;
  for (int k = 0; k < PARTS; ++k) { state.sum[k] = START; state.error[k] = 0; }
  state.count = 0;
  return state;
}
FUNCTION State single(Value value, i64 number) {
  const Wide wide = widened(value);
  State state = empty();
#if PARTS == 2
  if (SKIP_NAN && (wide.re != wide.re || wide.im != wide.im)) return state;
  state.sum[0] = wide.re;
  state.sum[1] = wide.im;
#else
  if (SKIP_NAN && wide != wide) return state;
  state.sum[0] = wide;
#endif
  state.count = 1;
  return state;
}
FUNCTION State merge(State a, State b) {
  for (int k = 0; k < PARTS; ++k) {
    const double total = a.sum[k] + b.sum[k], taken = total - a.sum[k];
    if (COMPENSATES) a.error[k] += (a.sum[k] - (total - taken)) + (b.sum[k] - taken) + b.error[k];
    a.sum[k] = total;
  }
  a.count += b.count;
  return a;
}
FUNCTION double part_of(State state, int k) {
  const double sum = fabs(state.error[k]) > 0 ? state.sum[k] + state.error[k] : state.sum[k];
  return OP == MEAN ? sum / state.count : sum;
}
FUNCTION Result result_of(State state, u64 ddof) {
#if PARTS == 2
  Result r;
  r.re = part_of(state, 0);
  r.im = part_of(state, 1);
  return r;
#else
  return (Result)part_of(state, 0);
#endif
}
)";

// Welford's method on the distances from the first value, as on the host.
constexpr std::string_view variance_fold = R"(
typedef struct { double count, origin, mean, squares; } State;
FUNCTION State empty() { const State state = {0, 0, 0, 0}; return state; }
FUNCTION State single(Value value, i64 number) {
  const double wide = widened(value);
  const State state = {1, wide, wide - wide, 0};
  if (SKIP_NAN && wide != wide) return empty();
  return state;
}
FUNCTION State merge(State a, State b) {
  if (a.count == 0) return b;
  if (b.count == 0) return a;
  const double gap = (b.origin - a.origin) + (b.mean - a.mean), total = a.count + b.count;
  const double shift = gap * (b.count / total);
  const State state = {total, a.origin, a.mean + shift,
                       a.squares + (b.squares + gap * (shift * a.count))};
  return state;
}
FUNCTION Result result_of(State state, u64 ddof) {
  const double freedom = state.count - as_double(ddof);
  if (!isfinite(state.mean) || (SKIP_NAN && freedom <= 0)) return as_float(0x7fc00000u);
  const double variance = state.squares / (freedom > 0 ? freedom : 0);
  return (Result)(OP == STD ? sqrt(variance) : variance);
}
)";

// The exponent is kept apart, so that no share of a product overflows.
constexpr std::string_view float_product_fold = R"(
typedef struct { double significand; i64 exponent; } State;
FUNCTION State normalized(double value, i64 exponent) {
  int taken = 0;
  State state = {value, exponent};
  if (isfinite(value)) state.significand = frexp(value, &taken);
  state.exponent += taken;
  return state;
}
FUNCTION State empty() { const State state = {1, 0}; return state; }
FUNCTION State single(Value value, i64 number) {
  const double wide = widened(value);
  return normalized(SKIP_NAN && wide != wide ? 1 : wide, 0);
}
FUNCTION State merge(State a, State b) {
  return normalized(a.significand * b.significand, a.exponent + b.exponent);
}
FUNCTION Result result_of(State state, u64 ddof) {
  const i64 exponent = state.exponent < -2000 ? -2000 : state.exponent;
  return (Result)ldexp(state.significand, (int)(exponent > 2000 ? 2000 : exponent));
}
)";

// The host's running product stays infinite once it overflows, and 0 once it underflows, whatever
// a stretch comes to by itself. So a stretch also tells the exponents that it passes through.
constexpr std::string_view running_product_fold = R"(
typedef struct { double significand; i64 exponent, highest, lowest; } State;
FUNCTION int is_ordinary(State state) {
  return isfinite(state.significand) && state.significand != 0;
}
FUNCTION State empty() { const State state = {1, 0, 0, 0}; return state; }
FUNCTION State single(Value value, i64 number) {
  int exponent = 0;
  const double wide = widened(value), significand = isfinite(wide) ? frexp(wide, &exponent) : wide;
  const State state = {significand, exponent, exponent, exponent};
  return state;
}
FUNCTION State merge(State a, State b) {
  if (is_ordinary(a)) {
    if (a.exponent + b.highest > a.highest) a.highest = a.exponent + b.highest;
    if (a.exponent + b.lowest < a.lowest) a.lowest = a.exponent + b.lowest;
  }
  a.significand *= b.significand;
  a.exponent += b.exponent;
  if (fabs(a.significand) < 0.5) { a.significand *= 2; --a.exponent; }
  return a;
}
FUNCTION int may_overflow(State total, State next) {
  return is_ordinary(total) && total.exponent + next.highest > 1024;
}
FUNCTION State extend(State total, State next) {
  State state = merge(total, next);
  if (is_ordinary(total) && total.exponent + next.lowest < -1074) state.significand *= 0;
  if (is_ordinary(state) && state.exponent > 1024) state.significand *= as_float(0x7f800000u);
  return state;
}
FUNCTION Result result_of(State state, u64 ddof) {
  return (Result)ldexp(state.significand, (int)state.exponent);
}
)";

constexpr std::string_view running_by_merging = R"(
#define extend merge
#define may_overflow(total, next) 0
)";

// The greatest key wins, and among equal ones the lowest tag: a value's number, or else its code.
constexpr std::string_view extreme_fold = R"(
#define NUMBERS (OP == ARGMAX || OP == ARGMIN)
#define SEEKS_LEAST (OP == MIN || OP == ARGMIN || OP == ALL)
#define HIGHEST(type) ((type)MASK(8 * sizeof(type) - 1))
#define LOWEST(type) (-HIGHEST(type) - 1)
typedef struct { Key key; Tag tag; } State;
FUNCTION State empty() { const State state = {LOWEST(Key), HIGHEST(Tag)}; return state; }
FUNCTION State single(Value value, i64 number) {
  u64 code = (u64)widened(value) & MASK(BITS(FORMAT));
  const Number n = decode(code, FORMAT);
  Key key = (Key)(n.negative ? 0 - n.magnitude : n.magnitude);
  if (FAMILY(FORMAT) == BOOLEAN) code = n.magnitude;
  if (FAMILY(FORMAT) == UNSIGNED) key ^= LOWEST(Key);
  if (FAMILY(FORMAT) >= IEEE) {
    key = (Key)(code & MASK(BITS(FORMAT) - 1));
    if (n.negative) key = NUMBERS ? -key : ~key;
  }
  if (SEEKS_LEAST) key = ~key;
  if (n.nan) key = SKIP_NAN ? LOWEST(Key) : HIGHEST(Key);
  const State state = {key, (Tag)(NUMBERS ? number : (i64)code)};
  return state;
}
FUNCTION State merge(State a, State b) {
  if (b.key > a.key || (b.key == a.key && b.tag < a.tag)) return b;
  return a;
}
FUNCTION Result result_of(State state, u64 ddof) {
  return OP == ANY ? state.tag == 1 : OP == ALL ? state.tag != 0 : state.tag;
}
)";

constexpr std::array<std::string_view, 11> reduction_names{
    "sum", "prod", "mean", "var", "std", "max", "min", "any", "all", "argmax", "argmin"};

bool is_extreme(ReduceOp op) { return op >= ReduceOp::max; }

std::string opening(ReduceOp op, std::string_view value, std::string_view result,
                    std::string_view wide, std::string_view widening) {
  return fmt::format(
      "{}enum {{ SUM, PROD, MEAN, VAR, STD, MAX, MIN, ANY, ALL, ARGMAX, ARGMIN }};\n"
      "#define OP {}\n"
      "typedef {} Value;\ntypedef {} Result;\ntypedef {} Wide;\n"
      "FUNCTION Wide widened(Value a) {{ Wide r; {} return r; }}\n",
      cast_functions, static_cast<int>(op), value, result, wide, widening);
}

/// For a fold that computes in `wide`.
std::string opening(const Properties& device, ReduceOp op, Dtype dtype, Dtype wide) {
  const bool integers = kind_of(dtype) == Kind::integer && kind_of(wide) == Kind::integer;
  return opening(op, type_of(dtype), type_of(reduce_result_dtype(op, dtype)), type_of(wide),
                 cast_text(device, dtype, wide, integers ? Overflow::wrap : Overflow::warn));
}

Fold extreme(const Properties& device, ReduceOp op, Dtype dtype) {
  const bool tests = op == ReduceOp::any || op == ReduceOp::all;
  const std::string_view word = word_of(dtype);
  const std::string start =
      tests ? opening(device, op, dtype, Dtype::boolean)
            : opening(op, word, word_of(reduce_result_dtype(op, dtype)), word, "r = a;");
  // A GPU takes two steps for all work on 64 bits.
  const int key_bits = tests || bits_of(dtype) <= 32 ? 32 : 64;
  const int tag_bits = op == ReduceOp::argmax || op == ReduceOp::argmin ? 64 : key_bits;
  return {fmt::format("{}typedef i{} Key;\ntypedef i{} Tag;\n#define FORMAT {}{}", start, key_bits,
                      tag_bits, format_of(tests ? Dtype::boolean : dtype), extreme_fold),
          tag_bits / 4};
}

Fold wrapping(const Properties& device, ReduceOp op, Dtype dtype) {
  return {opening(device, op, dtype, reduce_result_dtype(op, dtype)) + std::string(wrapping_fold),
          8};
}

Fold float_sum(const Properties& device, ReduceOp op, Dtype dtype, std::string_view start) {
  const int parts = kind_of(dtype) == Kind::complex ? 2 : 1;
  const bool compensates = part_of(reduce_result_dtype(op, dtype)) == Dtype::float64;
  return {fmt::format("{}#define PARTS {}\n#define COMPENSATES {}\n#define START {}{}",
                      opening(device, op, dtype, parts == 2 ? Dtype::complex128 : Dtype::float64),
                      parts, int{compensates}, start, float_sum_fold),
          16 * parts + 8};
}

Fold fold_of(const Properties& device, ReduceOp op, Dtype dtype) {
  if (is_extreme(op)) return extreme(device, op, dtype);
  if (kind_of(reduce_result_dtype(op, dtype)) == Kind::integer) return wrapping(device, op, dtype);
  if (op == ReduceOp::sum || op == ReduceOp::mean) return float_sum(device, op, dtype, "0.0");
  const std::string start = opening(device, op, dtype, Dtype::float64);
  if (op == ReduceOp::prod) return {start + std::string(float_product_fold), 16};
  return {start + std::string(variance_fold), 32};
}

Fold skipping_nan(bool skips, Fold fold) {
  fold.text.insert(0, fmt::format("#define SKIP_NAN {}\n", int{skips}));
  return fold;
}

}  // namespace

std::string_view name_of(ReduceOp op) { return reduction_names.at(static_cast<int>(op)); }

Fold reduction_fold(const Properties& device, const Reduction& reduction, Dtype dtype) {
  return skipping_nan(reduction.skip_nan, fold_of(device, reduction.op, dtype));
}

int pack_of_fold(const Driver& driver, Dtype dtype) { return pack_for(driver, 1, width_of(dtype)); }

Fold scan_fold(const Properties& device, ReduceOp op, Dtype dtype) {
  const bool integers = kind_of(reduce_result_dtype(op, dtype)) == Kind::integer;
  if (op == ReduceOp::prod && !integers) {
    return {opening(device, op, dtype, Dtype::float64) + std::string(running_product_fold), 32};
  }
  // Unlike +0, -0 changes nothing that it is added to.
  Fold fold = integers ? wrapping(device, op, dtype) : float_sum(device, op, dtype, "-0.0");
  fold.text += running_by_merging;
  return skipping_nan(false, std::move(fold));
}

std::string obstacle_to_reduction(const Properties& device, ReduceOp op, Dtype dtype) {
  const Dtype result = reduce_result_dtype(op, dtype);
  if (is_extreme(op) || kind_of(result) == Kind::integer) {
    const bool tests_float64 = result == Dtype::boolean && part_of(dtype) == Dtype::float64;
    return tests_float64 ? obstacle_to_arithmetic(device, dtype) : "";
  }
  if (kind_of(dtype) == Kind::complex && op != ReduceOp::sum && op != ReduceOp::mean) {
    return "there is no kernel for it";
  }
  return obstacle_to_arithmetic(device, device.float64 ? result : Dtype::float64);
}

}  // namespace nxa::device
