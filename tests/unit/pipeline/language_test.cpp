#include <algorithm>
#include <set>
#include <string>

#include "device/devices.hpp"
#include "nxa/ops.hpp"
#include "ops/expr.hpp"
#include "pipeline/operations.hpp"
#include "pipeline/parser.hpp"
#include "pipeline/trace.hpp"
#include "support/catch.hpp"
#include "support/expr.hpp"
#include "support/random.hpp"

namespace nxa::test {
namespace {

const Expr& grid() {
  static const Expr x = Array(Dtype::float32, {3, 4});
  return x;
}

std::string failure(const std::string& text) {
  return error_of([&] { (void)Pipeline(text).apply(grid()); });
}

std::string repeated(const std::string& piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece;
  return text;
}

TEST_CASE("literals") {
  check_results({
      {"[0xff, 0XA, 0b11, 0o17, 1_000, 0xe+1]", "int64 [255, 10, 3, 15, 1000, 15]"},
      {"[1e-3, .5, 2., 1E+2, 1e400, 1e-400]", "float64 [0.001, 0.5, 2.0, 100.0, inf, 0.0]"},
      {"[nan, -inf, pi]", "float64 [nan, -inf, 3.141592653589793]"},
      {"[true, False,]", "bool [true, false]"},
      {"[true, 2, 1.5j]", "complex128 [1.0+0.0j, 2.0+0.0j, 0.0+1.5j]"},
      {"[[], []]", "float64 [[], []]"},
      {" # one\n 1 # two | ) \r\n\t| x + 1 #", "int64 2"},
  });
  check_errors({
      {"2x", "'2x' is not a number"},
      {"1.2.3", "is not a number"},
      {"0x", "is not a number"},
      {"1e", "is not a number"},
      {"[1, [2]]", "ragged"},
      {"'a", "not closed"},
      {"'a' + 1", "got a string"},
      {"None", "got None"},
  });
}

TEST_CASE("operators bind alike on constants and on arrays") {
  // Python's values, with X for 2.
  const std::vector<Case> cases{
      {"-X ** 2", "-4"},
      {"X ** 3 ** 2", "512"},
      {"4.0 ** -X * 16", "1.0"},
      {"1 + X * 3", "7"},
      {"10 - X - 3", "5"},
      {"-7 // X * 3 % 5", "3"},
      {"12 / X / 3", "2.0"},
      {"1 << X + 1", "8"},
      {"X << 1 < 5", "true"},
      {"- -+X", "2"},
      {"not X < 1", "true"},
      {"not X > 1 and X < 1", "false"},
      {"X > 1 xor X > 1 and X < 1", "true"},
      {"X > 1 or X > 1 xor X > 1", "true"},
      {"(X < 3) == (X < 4)", "true"},
  };
  for (const Case& one : cases) {
    for (const char two : {'2', 'x'}) {
      std::string text(one.pipeline);
      std::ranges::replace(text, 'X', two);
      if (two == 'x') text.insert(0, "2 | ");
      CAPTURE(text);
      CHECK(values_of(Pipeline(text).apply()) == std::string(one.expected));
    }
  }
  check_results({{"[1, 3] | -x[1] ** 2", "int64 -9"}, {"[1, 3] | max * 2 - min", "int64 5"}});
}

TEST_CASE("constants follow Python's arithmetic") {
  check_results({
      {"2 ** -1", "float64 0.5"},
      {"(2 ** 126 + 1) - 2 ** 126", "int64 1"},
      {"(2 ** 64 - 1) % 10", "int64 5"},
      {"[7, -7] // [[2], [-2]]", "int64 [[3, -4], [-4, 3]]"},
      {"[7, -7] % -2", "int64 [-1, -1]"},
      {"[7.5, -7.5, 0.0] // -2", "float64 [-4.0, 3.0, -0.0]"},
      {"[7.5, -7.5, 4.0] % -2", "float64 [-0.5, -1.5, -0.0]"},
      {"1 // 0.1", "float64 9.0"},
      {"(2 ** 53 + 1) / 3", "float64 3002399751580331.0"},
      {"-1 / 3", "float64 -0.3333333333333333"},
      {"2 ** 53 + 1 > 2.0 ** 53", "bool true"},
      {"-2 ** 53 - 1 < -2.0 ** 53", "bool true"},
      {"[nan == nan, nan != nan, nan < 1, 1 == 1.0]", "bool [false, true, false, true]"},
      {"[true + true, -true, -5 >> 200, 0 << 200, 1 ** 2 ** 100]", "int64 [2, -1, -1, 0, 1]"},
      {"1j ** 2", "complex128 -1.0+0.0j"},
      {"(-4) ** 0.5 | imag", "float64 2.0"},
  });
  check_errors({
      {"1 / 0", "divided by zero"},
      {"1.5 % 0", "divided by zero"},
      {"0 ** -1", "divided by zero"},
      {"2 ** 127", "limit of 2^127"},
      {"1 << 2 ** 100", "limit of 2^127"},
      {"170141183460469231731687303715884105728", "limit of 2^127"},
      {"10.0 ** 400", "range of float64"},
      {"1 << -1", "negative count"},
      {"1.0 << 1", "takes integers"},
      {"1j < 2", "no order"},
      {"1 and true", "takes booleans"},
      {"[1, 2] + [1, 2, 3]", "do not broadcast"},
  });
}

TEST_CASE("the ways to write a call mean the same") {
  const Expr x = reshape(arange(0, 8), {2, 2, 2});
  const std::vector<std::vector<std::string>> groups{
      {"sum(0, 1)", "sum([0, 1])", "sum(axis=[0, 1])", "sum(x, 0, 1)", "sum(x, axis=[0, 1],)",
       "sum(1 - 1, (1))", "sum(x | flip(0), -3, -2)"},
      {"sqrt", "sqrt()", "sqrt(x)", "(sqrt)", "sqrt(abs)"},
      {"maximum(3)", "maximum(x, 3)", "maximum(3, x)", "maximum(b=3)", "clip(3, 9)",
       "clip(x, 3, 9)", "clip(3, high=9)"},
      {"cast(f16)", "cast('F16')", "cast(x, \"float16\")", "cast(dtype=f16)", "cast(abs, f16)",
       "cast(abs, dtype=f16, overflow=error)", "to(host) | cast(f16) | to(x, 'host')"},
      {"x <= 3", "not x > 3", "x > 3 | not", "x > 3 | not(x)", "x > 3 | xor(true)"},
  };
  for (const auto& group : groups) {
    for (const std::string& text : group) {
      CAPTURE(text);
      CHECK(described(Pipeline(text).apply(x)) == described(Pipeline(group[0]).apply(x)));
    }
  }
}

TEST_CASE("a nested pipeline starts from the enclosing stage's x, which outlasts it") {
  check_results({
      {"[1, 2] | (x * 10 | sum) + x", "int64 [31, 32]"},
      {"[1, 2] | maximum(flip | x * 2) + x", "int64 [5, 4]"},
      {"[1, 2] | x + (arange(2) | x * 10)", "int64 [1, 12]"},
  });
}

TEST_CASE("named arrays hide operations unless a parenthesis follows") {
  const Pipeline text("sum(x) + sum", {"sum", "w"});
  CHECK((text.uses("x") && text.uses("sum") && !text.uses("w")));
  CHECK(values_of(text.apply(arange(0, 3), {{"sum", 10}})) == "13");
  CHECK_ERROR(text.apply(1), "no array is given for 'sum'");
  CHECK_ERROR(text.apply({}, {{"sum", 10}}), "there is no input");
  CHECK(!Pipeline("sum | x + 1", {"sum"}).uses("x"));
  CHECK_ERROR(Pipeline("x + wieghts", {"weights"}), "did you mean 'weights'?");
  for (const char* name : {"x", "pi", "not", "None"}) {
    CHECK_ERROR(Pipeline("x", {name}), "cannot be named");
  }
  for (const char* name : {"", "2a", "a.b"}) CHECK_ERROR(Pipeline("x", {name}), "letters, digits");
  CHECK_ERROR(Pipeline("x", {"w", "w"}), "two arrays are named 'w'");
}

TEST_CASE("mistakes in the text are named") {
  const std::vector<Case> cases{
      {"", "is empty"},
      {"x |", "but the pipeline ends"},
      {"x x", "expected an operator or '|', but got 'x'"},
      {"sum(x[0", "this '[' is not closed"},
      {"x[]", "subscript is empty"},
      {"x[1.0]", "must be an integer, not a float"},
      {"x[true]", "not a boolean"},
      {"x[x]", "indices must be integers, not float32"},
      {"x[x:]", "must be a constant integer, not an array"},
      {"0 < x < 1", "do not chain"},
      {"x + not x", "but got 'not'"},
      {"x = 1", "write '=='"},
      {"x > 0 && x < 1", "write 'and'"},
      {"x > 0 || x < 1", "write 'or'"},
      {"x.sum()", "no methods"},
      {"reshape((2, 6))", "square brackets"},
      {"x[0][0] = 1", "only x[...] and .name can be assigned to"},
      {"sqtr", "unknown name 'sqtr'; did you mean 'sqrt'?"},
      {"premute(1, 0)", "unknown operation 'premute'; did you mean 'permute'?"},
      {"astype(f32)", "did you mean 'cast'?"},
      {"f32(x)", "did you mean cast(f32)?"},
      {"nanmean(0)", "mean(skipna=true)"},
      {"x + w", "`names` w=FILE"},
      {"cast(flaot32)", "did you mean 'float32'?"},
      {"cast(f16, overflow=saturat)", "did you mean 'saturate'?"},
      {"cast(f16, saturate)", "only dtype goes by position"},
      {"cast([1, 2], f16)", "pipe it in"},
      {"cast", "cast: dtype is missing"},
      {"sum(keepdim=true)", "did you mean 'keepdims'?"},
      {"sum(0, true)", "only axis goes by position"},
      {"sum(0, axis=1)", "axis is given twice"},
      {"sum(keepdims=true, 0)", "cannot follow"},
      {"sum(keepdims=2)", "true or false"},
      {"sum(2 ** 70)", "does not fit int64"},
      {"argmax(0, 1)", "only axis goes by position"},
      {"any(ddof=1)", "unknown parameter 'ddof'"},
      {"round(x, 1)", "too many arguments"},
      {"clip(x, 0)", "high is missing"},
      {"clip(x, low=0)", "high is missing"},
      {"clip(x * 2, low=0)", "high is missing"},
      {"clip(x, high=9)", "low is missing"},
      {"clip(x, 9, low=0)", "low is given twice"},
      {"scatter(x, updates=1)", "indices is missing"},
      {"where(x, 0)", "b is missing"},
      {"round(1)", "the pipeline ignores its input"},
      {"abs | round(1)", "this stage ignores"},
      {"x + (x | 1)", "this stage ignores"},
      {"(x > 5) | (x < 2)", "write 'or'"},
      {"(x[0] > 5) | (2 == x[1])", "write 'or'"},
      {"isinf | isnan", "write 'or'"},
  };
  for (const Case& one : cases) {
    const std::string text(one.pipeline);
    CAPTURE(text);
    CHECK_ERROR(Pipeline(text).apply(grid()), one.expected);
  }
  for (const char* text :
       {"(x > 5) == 1", "x > 5 | x == true", "x > 5 | sum > 2", "x > 5 | x * 2"}) {
    CHECK(failure(text).empty());
  }
  CHECK(values_of(Pipeline("x == 1").apply(true)) == "true");
}

TEST_CASE("an error shows the place, and what reached it") {
  CHECK(failure("sum(2)") ==
        "sum: shape [3, 4] has no axis 2; use -2 to 1\n"
        "  sum(2)\n"
        "      ^\n"
        "  given float32 [3, 4]");
  CHECK(failure("x[None] | permute(1, 0) | sum") ==
        "permute: got 2 axes, but shape [1, 3, 4] needs 3\n"
        "  x[None] | permute(1, 0) | sum\n"
        "            ^^^^^^^^^^^^^\n"
        "  given float32 [1, 3, 4]");
  CHECK(failure("abs\r\n\t| x << 1\r\n| sum")
            .ends_with("\n   | x << 1\n"
                       "       ^^\n"
                       "  on line 2 of the pipeline\n"
                       "  given float32 [3, 4] and a number"));
  CHECK(failure("rearrange('é 行 -> 行 é') $").ends_with("$\n" + std::string(28, ' ') + "^"));
  CHECK(failure("to('\x1b[2J\xff')")
            .starts_with("to: there is no device '\\x1b[2J\\xff'; " + device::existing_devices() +
                         "\n"
                         "  to('\\x1b[2J\\xff')\n"
                         "     ^^^^^^^^^^^^^\n"));

  const std::string padding = repeated("abs | ", 500);
  const std::string message = failure(padding + "$ | " + padding);
  CHECK(message.size() < 300);
  const std::size_t excerpt = message.find('\n');
  CHECK(message.find('$', excerpt) - excerpt == message.rfind('^') - message.rfind('\n'));
}

TEST_CASE("nesting and length have limits, and flat chains need no stack") {
  constexpr int limit = pipeline::max_nesting;
  CHECK(failure(repeated("abs(", limit) + "x" + repeated(")", limit)).empty());
  for (const char* opener : {"(", "[", "abs(", "-", "not ", "x[", "x ** "}) {
    CHECK_ERROR(Pipeline(repeated(opener, 20'000) + "x"), "levels of nesting");
  }
  CHECK_ERROR(Pipeline("x" + std::string(pipeline::max_text_bytes, ' ')), "above the limit");
  CHECK(values_of(Pipeline("0" + repeated("+1", 100'000)).apply()) == "100000");
  CHECK(failure("x" + repeated("|x", 50'000)).empty());
  CHECK(values_of(Pipeline("0 | x" + repeated("+1", 1000)).apply()) == "1000");
  CHECK(!failure("x" + repeated("+x", 100'000)).empty());
  const std::string row = "[" + repeated("0,", 2000) + "]";
  CHECK_ERROR(Pipeline(row + "+[" + repeated("[0],", 2000) + "]"), "computed numbers");
}

TEST_CASE("any run of tokens is a pipeline or an Error") {
  const std::vector<std::string> pieces{
      "x",   "x",    "x",     "0",     "-1",   "2.5",      "(",       ")",  "[", "]",
      ",",   ":",    "|",     "...",   "None", "=",        "+",       "**", "<", "not",
      "and", "sum(", "cast(", "axis=", "f16",  "'a -> a'", "window(", "\n"};
  Random random(1);
  int accepted = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text;
    for (auto left = random.integer(1, 7); left > 0; --left) {
      text += random.choice(pieces) + " ";
    }
    const std::string message = failure(text);
    if (message.empty()) ++accepted;
    if (!message.empty() && message.find('^') == std::string::npos) FAIL(text << ": " << message);
  }
  CHECK(accepted > 100);
}

TEST_CASE("a trace tells which stages are views") {
  const auto stages =
      pipeline::trace(
          Pipeline(" (transpose | x[1:]) |flatten| (x + 1)[::2] | contiguous | to(host) "
                   "| flip | contiguous | cast(f32) # done"),
          grid())
          .stages;
  std::string report;
  for (const auto& stage : stages) {
    const Layout& layout = layout_of(stage.result);
    CHECK(stage.view == stage.why_not_view.empty());
    report += fmt::format("{} {} {} {}\n", stage.text, layout.strides(), layout.offset(),
                          stage.view ? "view" : stage.why_not_view);
  }
  CHECK(report ==
        "(transpose | x[1:]) [1, 4] 1 view\n"
        "flatten [1] 0 axes 0 and 1 (strides 1 and 4) are not one run\n"
        "(x + 1)[::2] [1] 0 'add' computes new values\n"
        "contiguous [1] 0 view\n"
        "to(host) [1] 0 view\n"
        "flip [-1] 4 view\n"
        "contiguous [1] 0 strides [-1] are not C order\n"
        "cast(f32) [1] 0 'cast' computes new values\n");
}

TEST_CASE("a trace tells whether the input is cast to a float") {
  const auto casts = [](const char* text) {
    return pipeline::trace(Pipeline(text, {"w"}), grid(), {{"w", grid()}}).casts_input_to_float;
  };
  CHECK(casts("transpose | x + 1 | cast(f16)"));
  CHECK(!casts("cast(i16)"));
  CHECK(!casts("x * cast(w, f16)"));
}

TEST_CASE("every row of the table is documented, and its examples hold") {
  const auto squeezed = [](std::string text) {
    std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
    return text;
  };
  std::set<std::string_view> names;
  for (const pipeline::Operation& operation : pipeline::all_operations()) {
    CAPTURE(operation.name);
    CHECK(names.insert(operation.name).second);
    CHECK(operation.summary.ends_with('.'));
    CHECK(!pipeline::usage_of(operation).empty());
    CHECK(!operation.examples.empty());
    for (const pipeline::Example& example : operation.examples) {
      const Expr result = Pipeline(std::string(example.pipeline)).apply();
      CHECK(squeezed(values_of(result)) == squeezed(std::string(example.output)));
    }
  }
  CHECK(std::ranges::is_sorted(pipeline::all_operations(), {}, &pipeline::Operation::group));
  CHECK(pipeline::usage_of(*pipeline::find_operation("+")) ==
        std::vector<std::string>{"a + b", "add(a, b)"});
  CHECK(pipeline::usage_of(*pipeline::find_operation("argmax")) ==
        std::vector<std::string>{"argmax(a; axis, keepdims=false, skipna=)"});
}

}  // namespace
}  // namespace nxa::test
