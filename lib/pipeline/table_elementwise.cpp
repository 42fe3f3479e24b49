#include "pipeline/table.hpp"

namespace nxa::pipeline {
namespace {

using Build = Expr (*)(const Arguments&);

template <Expr (*Function)(const Expr&, const Expr&)>
Expr binary(const Arguments& args) {
  return Function(args[0], args[1]);
}

/// A row in brief: these differ in little but their words.
struct Row {
  std::string_view name;
  std::string_view syntax;
  Build build;
  std::string_view summary;
  Example example;
  std::string_view detail;
};

constexpr std::string_view wraps = "Integers wrap, and booleans alone count as int64.";
constexpr std::string_view correctly_rounded =
    "Correctly rounded for reals. Integers and booleans count as float64.";
constexpr std::string_view within_ulps =
    "Within 4 ulp for reals, and 1 ulp at 16 bits. Integers and booleans count as float64.";
constexpr std::string_view rounds = "For reals. Integers and booleans are unchanged.";
constexpr std::string_view divides = "For reals. An integer divided by 0 gives 0.";
constexpr std::string_view extreme = "For reals. NaN wins, and -0 is below +0.";
constexpr std::string_view equates =
    "Gives bool. Integers compare by value, whatever their dtypes, and NaN equals nothing.";
constexpr std::string_view orders =
    "For reals; gives bool. Integers compare by value, whatever their dtypes. Comparisons do not "
    "chain: write 0 < x and x < 1.";
constexpr std::string_view logical = "For booleans only.";
constexpr std::string_view bitwise = "For integers and booleans.";
constexpr std::string_view shifts =
    "For integers and booleans. A negative count, or one of the width or more, shifts every bit "
    "out.";

// clang-format off
constexpr Row functions[] = {
    {"neg", "-a", unary<(operator-)>, "Negate.", {"[1, 2] | -x", "[-1, -2]"}, wraps},
    {"+a", "+a", unary<(operator+)>, "Leave the values as they are.", {"[true, false] | +x", "[1, 0]"},
     "Booleans count as int64."},
    {"abs", "", unary<abs>, "The magnitude, which for a complex number is real.",
     {"[-3, 4] | abs", "[3, 4]"}, wraps},
    {"sign", "", unary<sign>, "-1, 0 or 1; for a complex number, a / abs(a).",
     {"[-7, 0, 7] | sign", "[-1, 0, 1]"}},
    {"recip", "", unary<recip>, "The reciprocal, 1 / a.", {"[2, 5] | recip", "[0.5, 0.2]"},
     correctly_rounded},
    {"sqrt", "", unary<sqrt>, "The square root.", {"[4, 9] | sqrt", "[2.0, 3.0]"},
     correctly_rounded},
    {"exp", "", unary<exp>, "e to the power of a.", {"[-inf, 0] | exp", "[0.0, 1.0]"}, within_ulps},
    {"exp2", "", unary<exp2>, "2 to the power of a; exact for an integer.",
     {"[-1, 3] | exp2", "[0.5, 8.0]"}, within_ulps},
    {"log", "", unary<log>, "The natural logarithm.", {"log(1)", "0.0"}, within_ulps},
    {"log2", "", unary<log2>, "The logarithm to base 2.", {"[2, 8] | log2", "[1.0, 3.0]"},
     within_ulps},
    {"log10", "", unary<log10>, "The logarithm to base 10.", {"[1, 100] | log10", "[0.0, 2.0]"},
     within_ulps},
    {"sin", "", unary<sin>, "The sine of an angle in radians.", {"[0, pi / 2] | sin", "[0.0, 1.0]"},
     within_ulps},
    {"cos", "", unary<cos>, "The cosine of an angle in radians.", {"cos(pi)", "-1.0"}, within_ulps},
    {"tan", "", unary<tan>, "The tangent of an angle in radians.", {"tan(0)", "0.0"}, within_ulps},
    {"tanh", "", unary<tanh>, "The hyperbolic tangent.", {"[0, inf] | tanh", "[0.0, 1.0]"},
     within_ulps},
    {"sinh", "", unary<sinh>, "The hyperbolic sine.",
     {"sinh(0)", "0.0"}, within_ulps},
    {"cosh", "", unary<cosh>, "The hyperbolic cosine.",
     {"cosh(0)", "1.0"}, within_ulps},
    {"asin", "", unary<asin>, "The inverse sine, in radians.",
     {"asin(1) / pi", "0.5"}, within_ulps},
    {"acos", "", unary<acos>, "The inverse cosine, in radians.",
     {"acos(-1) / pi", "1.0"}, within_ulps},
    {"atan", "", unary<atan>, "The inverse tangent, in radians.",
     {"atan(1) / pi", "0.25"}, within_ulps},
    {"log1p", "", unary<log1p>, "log(1 + a) for reals, without losing a small a.",
     {"log1p(1e-20)", "1e-20"}, within_ulps},
    {"expm1", "", unary<expm1>, "exp(a) - 1 for reals, without losing a small a.",
     {"expm1(1e-20)", "1e-20"}, within_ulps},
    {"erf", "", unary<erf>, "The error function, for reals.",
     {"[0, inf] | erf", "[0.0, 1.0]"}, within_ulps},
    {"sigmoid", "", unary<sigmoid>, "The logistic function 1 / (1 + exp(-a)), for reals.",
     {"[-inf, 0, inf] | sigmoid", "[0.0, 0.5, 1.0]"}, within_ulps},
    {"radians", "", unary<radians>, "Turn degrees into radians.",
     {"[90, 180] | radians | x / pi", "[0.5, 1.0]"}, within_ulps},
    {"degrees", "", unary<degrees>, "Turn radians into degrees.", {"degrees(pi)", "180.0"},
     within_ulps},
    {"floor", "", unary<floor>, "Round down.", {"[1.5, 2.5] | floor", "[1.0, 2.0]"}, rounds},
    {"ceil", "", unary<ceil>, "Round up.", {"[1.5, 2.5] | ceil", "[2.0, 3.0]"}, rounds},
    {"trunc", "", unary<trunc>, "Round toward zero.", {"[-1.5, -2.5] | trunc", "[-1.0, -2.0]"},
     rounds},
    {"round", "", unary<round>, "Round to the nearest integer, ties to even.",
     {"[1.5, 2.5, 2.6] | round", "[2.0, 2.0, 3.0]"}, rounds},
    {"conj", "", unary<conj>, "The complex conjugate.", {"conj(1 + 2j) | imag", "-2.0"}},
    {"angle", "", unary<angle>, "The angle of a complex number, from -pi to pi.",
     {"angle(1j) / pi", "0.5"}, "Integers and booleans count as float64."},
    {"not", "not a", unary<(operator!)>, "True where a is false.", {"false | not x", "true"}, logical},
    {"bitnot", "", unary<(operator~)>, "Invert each bit.", {"5 | cast(u8) | bitnot", "250"}, bitwise},
};

constexpr Row classifications[] = {
    {"isnan", "", unary<isnan>, "True for NaN.", {"[1, nan, nan] | isnan | sum", "2"}},
    {"isinf", "", unary<isinf>, "True for an infinity.", {"isinf(-inf)", "true"}},
    {"isfinite", "", unary<isfinite>, "True for all but NaN and the infinities.",
     {"[1, nan, inf] | where(isfinite, x, 0)", "[1.0, 0.0, 0.0]"}},
};

constexpr Row combinations[] = {
    {"add", "a + b", binary<(operator+)>, "Add.",
     {"[[1], [2]] | x + [10, 20]", "[[11, 21],\n [12, 22]]"}, wraps},
    {"sub", "a - b", binary<(operator-)>, "Subtract.", {"1 | cast(u8) | x - 2", "255"}, wraps},
    {"mul", "a * b", binary<(operator*)>, "Multiply.", {"[1, 2] | x * 1.5", "[1.5, 3.0]"}, wraps},
    {"div", "a / b", binary<(operator/)>, "Divide.", {"[1, 3] | x / 2", "[0.5, 1.5]"},
     correctly_rounded},
    {"pow", "a ** b", binary<pow>, "Raise to a power.", {"[2, 3] | x ** 2", "[4, 9]"},
     "Integers wrap, and a negative power of an integer is an error."},
    {"floordiv", "a // b", binary<floordiv>, "Divide, and round down.",
     {"[7, -7] | x // 2", "[3, -4]"}, divides},
    {"mod", "a % b", binary<(operator%)>, "The remainder of a // b, with the sign of b.",
     {"[7, -7] | x % 3", "[1, 2]"}, divides},
    {"idiv", "", binary<idiv>, "Divide, and round toward zero.", {"[7, -7] | idiv(2)", "[3, -3]"},
     divides},
    {"fmod", "", binary<fmod>, "The remainder of idiv, with the sign of a.",
     {"[7, -7] | fmod(3)", "[1, -1]"}, divides},
    {"maximum", "", binary<maximum>, "The greater of the two.", {"[-1, 2] | maximum(0)", "[0, 2]"},
     extreme},
    {"minimum", "", binary<minimum>, "The lesser of the two.", {"[1, 9] | minimum(5)", "[1, 5]"},
     extreme},
    {"atan2", "", binary<atan2>, "The angle of the point (b, a), from -pi to pi.",
     {"atan2(1, 0) / pi", "0.5"}, within_ulps},
    {"hypot", "", binary<hypot>, "sqrt(a ** 2 + b ** 2), without overflow on the way.",
     {"hypot(3, 4)", "5.0"}, within_ulps},
    {"copysign", "", binary<copysign>, "The magnitude of a with the sign of b.",
     {"[1, -2] | copysign(-1)", "[-1.0, -2.0]"}, "For reals. Integers count as float64."},
    {"and", "a and b", binary<logical_and>, "True where both are.",
     {"arange(10) | x > 2 and x < 6 | sum", "3"}, logical},
    {"or", "a or b", binary<logical_or>, "True where either is.",
     {"arange(10) | x < 2 or x > 6 | sum", "5"}, "For booleans only. '|' joins stages instead."},
    {"xor", "a xor b", binary<logical_xor>, "True where just one is.",
     {"true | x xor true", "false"}, logical},
    {"bitand", "", binary<(operator&)>, "The bits that both have.", {"bitand(12, 10)", "8"}, bitwise},
    {"bitor", "", binary<(operator|)>, "The bits that either has.", {"bitor(12, 10)", "14"}, bitwise},
    {"bitxor", "", binary<(operator^)>, "The bits that just one has.", {"bitxor(12, 10)", "6"},
     bitwise},
    {"<<", "a << b", binary<(operator<<)>, "Shift bits up.", {"[1, 2] | x << 2", "[4, 8]"}, shifts},
    {">>", "a >> b", binary<(operator>>)>, "Shift bits down, keeping the sign.",
     {"[8, -8] | x >> 2", "[2, -2]"}, shifts},
};

constexpr Row comparisons[] = {
    {"==", "a == b", binary<(operator==)>, "Equal.", {"[1, 2, 1] | x == 1 | sum", "2"}, equates},
    {"!=", "a != b", binary<(operator!=)>, "Not equal.", {"nan | x != x", "true"}, equates},
    {"<", "a < b", binary<(operator<)>, "Less than.", {"255 | cast(u8) | x < 300", "true"}, orders},
    {"<=", "a <= b", binary<(operator<=)>, "At most.", {"arange(5) | x <= 2 | sum", "3"}, orders},
    {">", "a > b", binary<(operator>)>, "Greater than.", {"arange(4) | x > 2 | mean", "0.25"}, orders},
    {">=", "a >= b", binary<(operator>=)>, "At least.", {"[1, 2] | x >= 1 | all", "true"}, orders},
};
// clang-format on

constexpr Param clip_bound(std::string_view name, std::string_view help) {
  Param bound = operand(name, help);
  bound.takes_none = true;
  return bound;
}

Expr build_clip(const Arguments& args) {
  return clip(args[0], args.unless_none(1), args.unless_none(2));
}

void append(std::vector<Operation>& table, std::span<const Row> rows,
            const std::vector<Param>& params, bool tests_numbers) {
  for (const Row& row : rows) {
    table.push_back({.name = row.name,
                     .syntax = row.syntax,
                     .group = Group::elementwise,
                     .params = params,
                     .summary = row.summary,
                     .detail = row.detail,
                     .examples = {row.example},
                     .build = row.build,
                     .tests_numbers = tests_numbers});
  }
}

}  // namespace

std::vector<Operation> elementwise_rows() {
  std::vector<Operation> table;
  append(table, functions, {operand()}, false);
  append(table, classifications, {operand()}, true);
  append(table, combinations, {operand("a"), operand("b")}, false);
  append(table, comparisons, {operand("a"), operand("b")}, true);
  table.push_back(
      {.name = "where",
       .group = Group::elementwise,
       .params = {operand("cond", "true where it is not zero"), operand("a"), operand("b")},
       .summary = "Take a where cond is true, else b.",
       .detail = "All three operands must be given.",
       .examples = {{"[-1, 2, -3] | where(x > 0, x, 0)", "[0, 2, 0]"}},
       .build = [](const Arguments& args) { return where(args[0], args[1], args[2]); },
       .needs_every_operand = true});
  table.push_back(
      {.name = "clip",
       .group = Group::elementwise,
       .params = {operand(), clip_bound("low", "the lowest value to keep, or None"),
                  clip_bound("high", "the highest value to keep, or None")},
       .summary = "Limit the values to a range.",
       .detail = "For reals: minimum(maximum(a, low), high). A bound that is a number may lie "
                 "outside the range of an integer dtype.",
       .examples = {{"[-5, 3, 12] | clip(0, 9)", "[0, 3, 9]"},
                    {"[-5, 3, 12] | clip(None, 9)", "[-5, 3, 9]"}},
       .build = build_clip});
  return table;
}

}  // namespace nxa::pipeline
