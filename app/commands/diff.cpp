#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "app/cli/command.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/job.hpp"
#include "app/cli/stretches.hpp"
#include "app/report/comparisons.hpp"
#include "base/fail.hpp"
#include "group/pairing.hpp"
#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/text.hpp"

namespace nxa::app {
namespace {

/// The flags for raw files pass over a file of another suffix, so that it can be compared with a
/// raw one.
Group open_side(std::size_t number, const Arguments& arguments,
                const std::optional<BoundPipeline>& pipeline, const Options& options) {
  const auto is_raw = [&](std::size_t side) {
    return format_by_suffix(arguments.operands[side]) == "raw";
  };
  LoadOptions how = operand_options(arguments.operands[number], arguments, pipeline);
  if (how.format.empty() && !is_raw(number) && is_raw(1 - number)) how.layout.reset();
  return open(arguments.operands[number], how, options);
}

/// What keeps equal numbers from meaning the same.
std::optional<std::string> difference_in_meaning(const Expr& a, const Expr& b) {
  const std::vector<std::string> of_a = a.axis_names();
  const std::vector<std::string> of_b = b.axis_names();
  if (of_a != of_b && std::ranges::count(of_a, "") == 0 &&
      std::ranges::is_permutation(of_a, of_b)) {
    return fmt::format("the axes are in another order: ({}) and ({})", fmt::join(of_a, ", "),
                       fmt::join(of_b, ", "));
  }
  if (const auto difference = ops::units_difference(a, b))
    return fmt::format("the {} differ", *difference);
  return std::nullopt;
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
  const Expr comparable = ops::as_instants_of(b, a);
  if (const auto difference = difference_in_meaning(a, comparable)) {
    pair.reason = *difference;
    return;
  }
  if (a.shape() != b.shape()) {
    pair.reason = fmt::format("the shapes differ: {} and {}", a.shape(), b.shape());
    return;
  }
  if (is_text(a) || is_text(b)) {
    if (const auto difference = ops::text_difference(a, b, options))
      pair.reason = "they differ " + *difference;
    return;
  }
  pair.values = compare_values(bare(a), bare(comparable), tolerance, options);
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
  Group a = open_side(0, arguments, pipeline, options);
  Group b = open_side(1, arguments, pipeline, options);
  std::vector<Comparison> pairs;
  for (const Match& match : pair_up(a, b, selection_of(arguments), warn_of(options)))
    pairs.push_back({match});
  if (!is_dtype_applied(b, arguments)) check_dtype_applied(a, arguments);

  const std::set<std::string> coordinates = a.coordinate_names();
  const auto values_of = [&](const Comparison& pair, const Variable& array, const Group& side) {
    const bool passes = pairs.size() > 1 && (coordinates.contains(pair.name) || is_text(array));
    if (!pipeline || passes) return array.values();
    return pipeline->result_for(
        array, side,
        side.variables.contains(pair.name) ? pair.name : side.variables.begin()->first);
  };
  Stretches stretches(options, bytes_of(a) + bytes_of(b));
  for (Comparison& pair : pairs) {
    if (!pair.has_both()) continue;
    const Expr of_a = values_of(pair, *pair.a, a);
    compare(pair, of_a, values_of(pair, *pair.b, b), tolerance, arguments.has(flags::same_dtype),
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
        "Equal values match, whatever their dtypes and packing, and NaN matches NaN. Text must be "
        "the same. Times are "
        "compared as instants. Other shapes, units or orders of axes, and names on one side only, "
        "are differences; other attributes are not compared. Two single arrays are compared "
        "whatever their names. -e applies to the data of both sides.\n"
        "The exit status is 0 if all is equal and 1 if not. It is 2 if there is nothing to "
        "compare, or if a numeric array cannot be read.\n"
        "For the operation of this name, see: nxa help 'diff()'",
    .flags = with_input_flags({&flags::atol, &flags::rtol, &flags::ulp, &flags::same_dtype,
                               &flags::json, &flags::pipeline, &flags::with, &flags::include,
                               &flags::exclude, &flags::mpi}),
    .examples = {"nxa diff a.npy b.npy --rtol 1e-6", "nxa diff run.h5:/grid/temp a.npy --ulp 2"},
    .run = diff,
};

}  // namespace nxa::app
