#include <memory>
#include <span>
#include <vector>

#include "app/cli/command.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/job.hpp"
#include "app/report/stages.hpp"
#include "base/fail.hpp"
#include "engine/execute.hpp"
#include "ops/expr.hpp"

namespace nxa::app {
namespace {

/// The input of --shape, which is planned for as a file, and has no elements.
class DescribedSource : public FlatSource {
 public:
  DescribedSource(Dtype dtype, const Layout& layout) : FlatSource({"--shape", dtype, layout}) {}

  void read_run(std::int64_t /*position*/, std::int64_t /*count*/, std::byte* /*to*/) override {
    fail("the array of --shape has no elements to read");
  }
};

Job job_of(const Arguments& arguments, const Options& options) {
  const std::string& pipeline = arguments.operands[0];
  const auto shape = arguments.dims(flags::shape);
  const auto inputs = std::span(arguments.operands).subspan(1);
  if (!shape || !inputs.empty()) {
    arguments.refuse({&flags::strides, &flags::offset}, shape ? "to an INPUT" : "without --shape");
    return make_job(pipeline, inputs, arguments, options);
  }
  refuse_operand_flags(arguments, {&flags::shape, &flags::dtype});
  const Dtype dtype = parse_dtype(arguments.text(flags::dtype).value_or("float32"));
  const Layout layout(*shape, arguments.dims(flags::strides).value_or(Layout(*shape).strides()),
                      arguments.integer(flags::offset).value_or(0));
  return make_job(pipeline, expr_of(std::make_shared<DescribedSource>(dtype, layout)), arguments,
                  options);
}

using Arrays = std::map<std::string, Variable>;

/// Of a group, the data.
Arrays arrays_of(const Value& value) {
  const auto* group = std::get_if<Group>(&value);
  if (group == nullptr) return {{"", std::get<Variable>(value)}};
  Arrays arrays = group->variables;
  for (const std::string& name : group->coordinate_names()) arrays.erase(name);
  return arrays;
}

/// As if one came after the other.
void add_plan(PlanSummary& total, const PlanSummary& plan) {
  total.passes.insert(total.passes.end(), plan.passes.begin(), plan.passes.end());
  total.bytes_read += plan.bytes_read;
  total.peak_memory = std::max(total.peak_memory, plan.peak_memory);
  total.spill_bytes = std::max(total.spill_bytes, plan.spill_bytes);
  total.bytes_crossed += plan.bytes_crossed;
  total.requests += plan.requests;
  total.copies += plan.copies;
  total.declined.insert(total.declined.end(), plan.declined.begin(), plan.declined.end());
}

int explain(const Arguments& arguments, const Options& options) {
  const auto destination = destination_of(arguments);
  const Job job = job_of(arguments, options);
  PlanSummary plan;
  const Value result = destination ? job.to_save(*destination, options) : job.trace.last.settled();
  for (const auto& [name, variable] : arrays_of(result)) {
    add_plan(plan, destination ? destination->output.plan(variable, options)
                               : summarize_plan(node_of(variable), {}, options));
  }

  std::vector<pipeline::Stage> stages;
  for (const auto& [name, variable] : job.input ? arrays_of(job.input->settled()) : Arrays()) {
    stages.push_back({name.empty() ? "input" : "input ." + name, variable, /*view=*/true});
  }
  stages.insert(stages.end(), job.trace.stages.begin(), job.trace.stages.end());
  if (arguments.has(flags::json)) {
    print_explanation_as_json(stages, job.trace.counted, plan);
  } else {
    print_explanation(stages, job.input.has_value(), job.trace.counted, plan);
  }
  return exit_success;
}

}  // namespace

const Command explain_command{
    .name = "explain",
    .usage = "PIPELINE [INPUT...]",
    .least_operands = 1,
    .most_operands = Command::any_number,
    .summary = "Show each stage's layout and the plan's cost, without running it.",
    .detail =
        "A view only changes the layout. Any other stage is described as a new array in C order, "
        "though the plan fuses stages and seldom holds one whole. For a small result, the "
        "position of each element in its buffer is drawn. Without INPUT, --shape describes one, of "
        "float32 unless --dtype is given.\n"
        "The plan is that of writing all of the result to an npy file, or with -o to that "
        "output, which is not touched. For a group it is that of each array by itself. Where a "
        "shape "
        "depends on values, as with a mask, the pass that counts them is run.",
    .flags = with_input_flags(
        {&flags::json,      &flags::strides, &flags::offset,  &flags::with,     &flags::output,
         &flags::overwrite, &flags::to,      &flags::chunks,  &flags::compress, &flags::keep_layout,
         &flags::attr,      &flags::include, &flags::exclude, &flags::where,    &flags::except,
         &flags::kind,      &flags::stack,   &flags::cat,     &flags::merge,    &flags::axis}),
    .examples = {"nxa explain 'transpose | reshape(-1)' --shape 3,4",
                 "nxa explain 'x - mean(x, 0)' big.npy --memory 64M"},
    .run = explain,
};

}  // namespace nxa::app
