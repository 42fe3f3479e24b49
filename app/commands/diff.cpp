#include <algorithm>
#include <tuple>
#include <vector>

#include "app/cli/command.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/job.hpp"
#include "app/cli/stretches.hpp"
#include "app/report/comparisons.hpp"
#include "attributes/conventions.hpp"
#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "group/pairing.hpp"

namespace nxa::app {
namespace {

/// The flags for raw files pass over a file of another suffix, so that it can be compared with a
/// raw one.
Group open_side(std::size_t number, const Arguments& arguments, const Options& options) {
  const auto is_raw = [&](std::size_t side) {
    return format_by_suffix(arguments.operands[side]) == "raw";
  };
  LoadOptions how = operand_options(arguments.operands[number], arguments);
  if (how.format.empty() && !is_raw(number) && is_raw(1 - number)) how.layout.reset();
  return open(arguments.operands[number], how, options);
}

/// Equal stored values may then mean different things.
void warn_of_packing_differences(const std::vector<Comparison>& pairs, const Group& a,
                                 const Group& b, const Options& options) {
  BriefList differences;
  for (const Comparison& pair : pairs) {
    if (!pair.has_both()) continue;
    for (const std::string& name :
         packing_differences(pair.a->attributes(), pair.b->attributes())) {
      differences.add(pair.name.empty() ? name : fmt::format("{} of '{}'", name, pair.name));
    }
  }
  if (differences.empty()) return;
  options.on_warning(fmt::format(
      "{} and {} differ in {}; the values are compared as stored, unless --unpack is given",
      a.label(), b.label(), differences.text()));
}

Tolerance tolerance_of(const Arguments& arguments) {
  const Tolerance tolerance{arguments.number(flags::atol).value_or(0),
                            arguments.number(flags::rtol).value_or(0),
                            arguments.integer(flags::ulp)};
  if (tolerance.atol < 0 || tolerance.rtol < 0 || tolerance.ulps.value_or(0) < 0) {
    fail("a tolerance cannot be negative");
  }
  return tolerance;
}

void compare(Comparison& pair, const Expr& a, const Expr& b, const Tolerance& tolerance,
             bool same_dtype, const Options& options) {
  pair.a_dtype = a.dtype();
  pair.b_dtype = b.dtype();
  pair.shape = a.shape();
  if (a.shape() != b.shape()) {
    pair.reason = fmt::format("the shapes differ: {} and {}", a.shape(), b.shape());
    return;
  }
  pair.values = compare_values(a, b, tolerance, options);
  if (same_dtype && a.dtype() != b.dtype()) {
    pair.reason = fmt::format("the dtypes differ: {} and {}", a.dtype(), b.dtype());
  } else if (pair.values->mismatches > 0) {
    pair.reason = values_differ;
  }
}

int diff(const Arguments& arguments, const Options& options) {
  const Tolerance tolerance = tolerance_of(arguments);
  std::ignore = all_inputs(arguments.operands, arguments);
  const std::optional<BoundPipeline> pipeline = BoundPipeline::of_flag(arguments, options);
  Group a = open_side(0, arguments, options);
  Group b = open_side(1, arguments, options);
  std::vector<Comparison> pairs;
  for (const Match& match : pair_up(a, b, selection_of(arguments), warn_of(options)))
    pairs.push_back({match});
  if (!is_dtype_applied(b, arguments)) check_dtype_applied(a, arguments);
  warn_of_packing_differences(pairs, a, b, options);

  const auto values_of = [&](const Variable& array, const Group& side) {
    return pipeline ? pipeline->apply(array, side.input->label(array.name())).result()
                    : array.values();
  };
  Stretches stretches(options, bytes_of(a) + bytes_of(b));
  for (Comparison& pair : pairs) {
    if (!pair.has_both()) continue;
    const Expr of_a = values_of(*pair.a, a);
    compare(pair, of_a, values_of(*pair.b, b), tolerance, arguments.has(flags::same_dtype),
            stretches.next(bytes_of(*pair.a) + bytes_of(*pair.b)));
  }
  a.input->finish();
  b.input->finish();
  arguments.has(flags::json) ? print_comparisons_as_json(pairs) : print_comparisons(pairs, a, b);
  return std::ranges::all_of(pairs, &Comparison::is_equal) ? exit_success : exit_found;
}

}  // namespace

const Command diff_command{
    .name = "diff",
    .usage = "A B",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Compare the values of two arrays, groups or files, of any formats.",
    .detail =
        "Equal values match, whatever their dtypes, and NaN matches NaN. Different shapes, and "
        "names on one side only, are differences; attributes are not compared. Two single arrays "
        "are compared whatever their names. -e applies to both sides.\n"
        "The exit status is 0 if all is equal and 1 if not. It is 2 if there is nothing to "
        "compare, or if a numeric array cannot be read.",
    .flags =
        with_input_flags({&flags::atol, &flags::rtol, &flags::ulp, &flags::same_dtype, &flags::json,
                          &flags::pipeline, &flags::with, &flags::include, &flags::exclude}),
    .examples = {"nxa diff a.npy b.npy --rtol 1e-6", "nxa diff run.h5:/grid/temp a.npy --ulp 2"},
    .run = diff,
};

}  // namespace nxa::app
