// Each elementwise operation in a kernel's C. `T` is the operands' type, `P` that of their parts,
// and `U` an unsigned type in which integers wrap.
#include "device/kernels/formulas.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/fail.hpp"
#include "device/kernels.hpp"
#include "device/kernels/launch.hpp"

namespace nxa::device {
namespace {

/// What a formula needs of a device's floats.
enum class Demand {
  nothing,
  division,  ///< Or a square root, correctly rounded.
  float64,   ///< OpenCL allows these more than 4 ulp, so float32 goes through float64.
};

struct Formula {
  MapOp op;
  std::string_view name;
  std::string_view real;
  std::string_view integer;  ///< Also for booleans.
  std::string_view complex;
  Demand demand = Demand::nothing;
};

#define NXA_FLOAT_REMAINDER \
  "const T rest = fmod(a, b); const int up = rest != 0 && (b < 0) != (rest < 0);"

// Nothing may trap: neither a divisor of 0, nor the lowest value divided by -1.
#define NXA_INTEGER_DIVISION                                                            \
  "const int negates = (T)-1 < 0 && b == (T)-1; const T d = b == 0 || negates ? 1 : b;" \
  "const T quotient = b == 0 ? 0 : negates ? (T)(0 - (U)a) : a / d, rest = a % d;"      \
  "const int up = rest != 0 && (rest ^ b) < 0;"

constexpr std::string_view complex_reciprocal = R"(
    const int flat = fabs(a.im) <= fabs(a.re);
    const P ratio = flat ? a.im / a.re : a.re / a.im;
    const P scale = flat ? a.re + a.im * ratio : a.re * ratio + a.im;
    r.re = (flat ? 1 : ratio) / scale; r.im = (flat ? -ratio : -1) / scale;)";

// Smith's method, as on the host.
constexpr std::string_view complex_quotient = R"(
    const int flat = fabs(b.re) >= fabs(b.im);
    const P ratio = flat ? b.im / b.re : b.re / b.im;
    const P scale = 1 / (flat ? b.re + b.im * ratio : b.im + b.re * ratio);
    r.re = (flat ? a.re + a.im * ratio : a.re * ratio + a.im) * scale;
    r.im = (flat ? a.im - a.re * ratio : a.im * ratio - a.re) * scale;
    if (b.re == 0 && b.im == 0) { r.re = a.re / fabs(b.re); r.im = a.im / fabs(b.re); })";

constexpr std::string_view floor_quotient = NXA_FLOAT_REMAINDER R"(
    const T inexact = (a - rest) / b - up, below = floor(inexact);
    const T nearest = below + (inexact - below > (T)0.5f);
    r = b == 0 ? a / b : inexact == 0 ? copysign((T)0, a / b) : nearest;)";

constexpr std::string_view integer_power = R"(
    U power = 1, square = a;
    for (T left = b; left > 0; left >>= 1, square *= square) if (left & 1) power *= square;
    if (b < 0) report = b;
    r = power;)";

constexpr std::string_view threefry_rounds = R"(
    const u32 keys[3] = {(u32)b, (u32)(b >> 32), (u32)(b ^ b >> 32) ^ 0x1BD11BDAu};
    const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
    u32 x0 = (u32)a + keys[0], x1 = (u32)(a >> 32) + keys[1];
    #pragma unroll
    for (int turn = 0; turn < 20; ++turn) {
      const int by = rotations[turn % 8], stage = turn / 4 + 1;
      x0 += x1;
      x1 = (x1 << by | x1 >> (32 - by)) ^ x0;
      if (turn % 4 == 3) { x0 += keys[stage % 3]; x1 += keys[(stage + 1) % 3] + stage; }
    }
    r = (u64)x1 << 32 | x0;)";

constexpr std::string_view choice = "if (a != 0) r = b; else r = c;";

using enum MapOp;

constexpr Formula formulas[] = {
    {neg, "neg", "r = -a;", "r = 0 - (U)a;", "r.re = -a.re; r.im = -a.im;"},
    {abs, "abs", "r = fabs(a);", "r = a < 0 ? (T)(0 - (U)a) : a;", "r = hypot(a.re, a.im);"},
    {sign, "sign", "r = a != a ? a : (T)((a > 0) - (a < 0));", "r = (a > 0) - (a < 0);"},
    {recip, "recip", "r = 1 / a;", "", complex_reciprocal, Demand::division},
    {sqrt, "sqrt", "r = sqrt(a);", "", "", Demand::division},
    {exp, "exp", "r = exp(a);"},
    {exp2, "exp2", "r = a == rint(a) && fabs(a) < 2000 ? ldexp((T)1, (int)a) : exp2(a);"},
    {log, "log", "r = log(a);"},
    {log2, "log2", "r = log2(a);"},
    {log10, "log10", "r = log10(a);"},
    {sin, "sin", "r = sin(a);"},
    {cos, "cos", "r = cos(a);"},
    {tan, "tan", "r = tan((double)a);", "", "", Demand::float64},
    {tanh, "tanh", "r = tanh((double)a);", "", "", Demand::float64},
    {sinh, "sinh", "r = sinh(a);"},
    {cosh, "cosh", "r = cosh(a);"},
    {asin, "asin", "r = asin(a);"},
    {acos, "acos", "r = acos(a);"},
    {log1p, "log1p", "r = log1p(a);"},
    {expm1, "expm1", "r = expm1(a);"},
    {atan, "atan", "r = atan((double)a);", "", "", Demand::float64},
    {erf, "erf", "r = erf((double)a);", "", "", Demand::float64},
    {sigmoid, "sigmoid", "const double e = exp(-fabs((double)a)); r = (a < 0 ? e : 1) / (1 + e);",
     "", "", Demand::float64},
    {floor, "floor", "r = floor(a);"},
    {ceil, "ceil", "r = ceil(a);"},
    {trunc, "trunc", "r = trunc(a);"},
    {round, "round", "r = rint(a);"},
    {isnan, "isnan", "r = a != a;", "", "r = a.re != a.re || a.im != a.im;"},
    {isinf, "isinf", "r = isinf(a) != 0;", "", "r = isinf(a.re) || isinf(a.im);"},
    {isfinite, "isfinite", "r = isfinite(a) != 0;", "", "r = isfinite(a.re) && isfinite(a.im);"},
    {conj, "conj", "", "", "r.re = a.re; r.im = -a.im;"},
    {angle, "angle", "", "", "r = atan2((double)a.im, (double)a.re);", Demand::float64},
    {bitnot, "bitnot", "", "r = ~a;"},
    {logical_not, "not", "", "r = a == 0;"},
    {logical_and, "and", "", "r = a != 0 && b != 0;"},
    {logical_or, "or", "", "r = a != 0 || b != 0;"},
    {logical_xor, "xor", "", "r = (a == 0) != (b == 0);"},
    {add, "add", "r = a + b;", "r = (U)a + (U)b;", "r.re = a.re + b.re; r.im = a.im + b.im;"},
    {sub, "sub", "r = a - b;", "r = (U)a - (U)b;", "r.re = a.re - b.re; r.im = a.im - b.im;"},
    {mul, "mul", "r = a * b;", "r = (U)a * (U)b;",
     "r.re = a.re * b.re - a.im * b.im; r.im = a.re * b.im + a.im * b.re;"},
    {div, "div", "r = a / b;", "", complex_quotient, Demand::division},
    {pow, "pow", "r = b == 2 ? a * a : (T)pow((double)a, (double)b);", integer_power, "",
     Demand::float64},
    {floordiv, "floordiv", floor_quotient, NXA_INTEGER_DIVISION "r = quotient - up;", "",
     Demand::division},
    {mod, "mod", NXA_FLOAT_REMAINDER "r = copysign(rest + (up ? b : (T)0), b);",
     NXA_INTEGER_DIVISION "r = rest + (up ? b : 0);"},
    {idiv, "idiv", "r = trunc(a / b);", NXA_INTEGER_DIVISION "r = quotient;", "", Demand::division},
    {fmod, "fmod", "r = fmod(a, b);", NXA_INTEGER_DIVISION "r = rest;"},
    {maximum, "maximum", "r = a != a || a > b || (a == b && signbit(b)) ? a : b;",
     "r = a > b ? a : b;"},
    {minimum, "minimum", "r = a != a || a < b || (a == b && signbit(a)) ? a : b;",
     "r = a < b ? a : b;"},
    {atan2, "atan2", "r = atan2((double)a, (double)b);", "", "", Demand::float64},
    {hypot, "hypot", "r = hypot(a, b);"},
    {copysign, "copysign", "r = copysign(a, b);"},
    {equal, "==", "r = a == b;", "r = a == b;", "r = a.re == b.re && a.im == b.im;"},
    {not_equal, "!=", "r = a != b;", "r = a != b;", "r = a.re != b.re || a.im != b.im;"},
    {less, "<", "r = a < b;", "r = a < b;"},
    {less_equal, "<=", "r = a <= b;", "r = a <= b;"},
    {bit_and, "bitand", "", "r = a & b;"},
    {bit_or, "bitor", "", "r = a | b;"},
    {bit_xor, "bitxor", "", "r = a ^ b;"},
    {shift_left, "<<", "", "r = (u64)b < 8 * sizeof(T) ? (U)a << b : 0;"},
    {shift_right, ">>", "", "r = (u64)b < 8 * sizeof(T) ? (T)(a >> b) : a < 0 ? (T)-1 : (T)0;"},
    {threefry, "threefry", "", threefry_rounds},
    {where, "where", choice, choice, choice},
    {decode, "decode", "r = a == d ? (T)as_float(0x7fc00000u) : a * b + c;"},
};

const Formula& formula_of(MapOp op) {
  static constexpr Formula unknown{.name = "an elementwise operation"};
  const auto* found = std::ranges::find(formulas, op, &Formula::op);
  return found == std::end(formulas) ? unknown : *found;
}

std::string_view statements_of(MapOp op, Dtype dtype) {
  const Formula& formula = formula_of(op);
  if (kind_of(dtype) == Kind::complex) return formula.complex;
  return kind_of(dtype) == Kind::floating ? formula.real : formula.integer;
}

}  // namespace

std::string_view name_of(MapOp op) { return formula_of(op).name; }

std::string formula_text(MapOp op, Dtype dtype) {
  const std::string_view statements = statements_of(op, dtype);
  if (statements.empty()) return "";
  return fmt::format("typedef {} T; typedef {} P; typedef {} U;\n    {}", type_of(dtype),
                     type_of(part_of(dtype)), bits_of(dtype) > 32 ? "u64" : "u32", statements);
}

std::string obstacle_to_step(const Properties& device, const Step& step, Dtype operand) {
  for (const Dtype dtype : {operand, step.dtype}) {
    if (part_of(dtype) == Dtype::float64 && !device.float64) return "it has no float64";
  }
  if (!step.op || step.op == MapOp::where) return "";
  if (statements_of(*step.op, operand).empty()) return "there is no kernel for it";
  if (kind_of(operand) < Kind::floating) return "";
  const Demand demand = formula_of(*step.op).demand;
  if (demand == Demand::float64 && !device.float64) return "it has no float64";
  if (demand == Demand::division && part_of(operand) == Dtype::float32 &&
      !device.float32_exact_divide_and_sqrt) {
    return "it does not round quotients and roots correctly";
  }
  return obstacle_to_arithmetic(device, operand);
}

}  // namespace nxa::device
