#include "device/kernels/folds.hpp"

#include <array>
#include <string_view>

#include "array/fail.hpp"
#include "device/kernels.hpp"
#include "device/kernels/cast.hpp"
#include "device/kernels/launch.hpp"

namespace nxa::device {
namespace {

// These fold `Wide widened(Value)`.

constexpr std::string_view plain_fold = R"(
typedef Total State;
FUNCTION State empty() { return MULTIPLIES; }
FUNCTION State single(Value value, i64 number, Rules rules) { return (Total)widened(value); }
FUNCTION State merge(State a, State b) { return MULTIPLIES ? a * b : a + b; }
FUNCTION Result result_of(State state, Rules rules) { return (Result)state; }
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
FUNCTION State single(Value value, i64 number, Rules rules) {
  const Wide wide = widened(value);
  State state = empty();
#if PARTS == 2
  if (rules.skip_nan && (wide.re != wide.re || wide.im != wide.im)) return state;
  state.sum[0] = wide.re;
  state.sum[1] = wide.im;
#else
  if (rules.skip_nan && wide != wide) return state;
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
FUNCTION Result result_of(State state, Rules rules) {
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
FUNCTION State single(Value value, i64 number, Rules rules) {
  const double wide = widened(value);
  const State state = {1, wide, wide - wide, 0};
  if (rules.skip_nan && wide != wide) return empty();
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
FUNCTION Result result_of(State state, Rules rules) {
  const double freedom = state.count - as_double(rules.ddof);
  if (!isfinite(state.mean) || (rules.skip_nan && freedom <= 0)) return as_float(0x7fc00000u);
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
FUNCTION State single(Value value, i64 number, Rules rules) {
  const double wide = widened(value);
  return normalized(rules.skip_nan && wide != wide ? 1 : wide, 0);
}
FUNCTION State merge(State a, State b) {
  return normalized(a.significand * b.significand, a.exponent + b.exponent);
}
FUNCTION Result result_of(State state, Rules rules) {
  const i64 exponent = state.exponent < -2000 ? -2000 : state.exponent;
  return (Result)ldexp(state.significand, (int)(exponent > 2000 ? 2000 : exponent));
}
)";

// The greatest key wins, and among equal ones the lowest tag: a value's number, or else its code.
constexpr std::string_view extreme_fold = R"(
#define HIGHEST ((i64)MASK(63))
#define LOWEST (-HIGHEST - 1)
#define NUMBERS (OP == ARGMAX || OP == ARGMIN)
#define SEEKS_LEAST (OP == MIN || OP == ARGMIN || OP == ALL)
typedef struct { i64 key, tag; } State;
FUNCTION State empty() { const State state = {LOWEST, HIGHEST}; return state; }
FUNCTION State single(Value value, i64 number, Rules rules) {
  u64 code = (u64)widened(value) & MASK(BITS(FORMAT));
  const Number n = decode(code, FORMAT);
  i64 key = (i64)(n.negative ? 0 - n.magnitude : n.magnitude);
  if (FAMILY(FORMAT) == BOOLEAN) code = n.magnitude;
  if (FAMILY(FORMAT) == UNSIGNED) key ^= LOWEST;
  if (FAMILY(FORMAT) >= IEEE) {
    key = (i64)(code & MASK(BITS(FORMAT) - 1));
    if (n.negative) key = NUMBERS ? -key : ~key;
  }
  if (SEEKS_LEAST) key = ~key;
  if (n.nan) key = rules.skip_nan ? LOWEST : HIGHEST;
  const State state = {key, NUMBERS ? number : (i64)code};
  return state;
}
FUNCTION State merge(State a, State b) {
  if (b.key > a.key || (b.key == a.key && b.tag < a.tag)) return b;
  return a;
}
FUNCTION Result result_of(State state, Rules rules) {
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
      "typedef struct {{ i64 skip_nan; u64 ddof; }} Rules;\n"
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
  return {fmt::format("{}#define FORMAT {}{}", start, format_of(tests ? Dtype::boolean : dtype),
                      extreme_fold),
          16};
}

Fold plain(const Properties& device, ReduceOp op, Dtype dtype, Dtype wide) {
  return {fmt::format("{}typedef {} Total;\n#define MULTIPLIES (OP == PROD){}",
                      opening(device, op, dtype, wide), wide == Dtype::float64 ? "double" : "u64",
                      plain_fold),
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

}  // namespace

std::string_view name_of(ReduceOp op) { return reduction_names.at(static_cast<int>(op)); }

Fold reduction_fold(const Properties& device, ReduceOp op, Dtype dtype) {
  if (is_extreme(op)) return extreme(device, op, dtype);
  const Dtype result = reduce_result_dtype(op, dtype);
  if (kind_of(result) == Kind::integer) return plain(device, op, dtype, result);
  if (op == ReduceOp::sum || op == ReduceOp::mean) return float_sum(device, op, dtype, "0.0");
  const std::string start = opening(device, op, dtype, Dtype::float64);
  if (op == ReduceOp::prod) return {start + std::string(float_product_fold), 16};
  return {start + std::string(variance_fold), 32};
}

Fold scan_fold(const Properties& device, ReduceOp op, Dtype dtype) {
  const Dtype result = reduce_result_dtype(op, dtype);
  if (kind_of(result) == Kind::integer) return plain(device, op, dtype, result);
  // Unlike +0, -0 changes nothing that it is added to.
  return op == ReduceOp::sum ? float_sum(device, op, dtype, "-0.0")
                             : plain(device, op, dtype, Dtype::float64);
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
