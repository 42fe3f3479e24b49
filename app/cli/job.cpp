#include "app/cli/job.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "app/cli/inputs.hpp"
#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/choice.hpp"
#include "nxa/ops.hpp"
#include "ops/expr.hpp"

namespace nxa::app {
namespace {

Pipeline parse(const std::string& text, const std::vector<std::string>& names) {
  try {
    return Pipeline(text, names);
  } catch (const Error&) {
    std::error_code ignored;
    const bool has_suffix = text.find('.') != std::string::npos;
    if (!has_suffix || !std::filesystem::is_regular_file(text, ignored)) throw;
    fail("'{0}' is a file, but the pipeline comes first, as in: nxa run 'sum(0)' {0}", text);
  }
}

Pipeline checked_pipeline(const std::string& text, const Arguments& arguments, const Warn& warn) {
  std::vector<std::string> names;
  for (const auto& [name, input] : arguments.pairs(flags::with)) names.push_back(name);
  Pipeline pipeline = parse(text, names);
  for (const std::string& name : names) {
    if (pipeline.uses(name)) continue;
    warn(fmt::format("--with binds '{}', but the pipeline does not use it", name));
  }
  return pipeline;
}

}  // namespace

const Expr& Job::result() const {
  const Bundle* group = trace.last.group();
  if (group == nullptr) return trace.result();
  BriefList names;
  for (const auto& [name, variable] : group->group().variables) names.add(name);
  fail("the result is a group of {}, where one array is needed; end the pipeline with | .NAME",
       names.text());
}

Value Job::to_save(const Destination& destination, const Options& options) const {
  if (trace.last.group() != nullptr) {
    Bundle group = *trace.last.group();
    if (destination.changes_arrays()) {
      group.change_chosen([&](const std::string& /*name*/, const Variable& variable) {
        return destination.prepared(variable, options);
      });
    }
    return std::move(group).settled();
  }
  Variable variable = trace.result();
  const std::string own = input && input->group() == nullptr ? Variable(input->array()).name() : "";
  const std::map<std::string, Expr> coordinates = variable.values().coordinates();
  const auto namesake = coordinates.find(last_part(variable.name()));
  if (namesake == coordinates.end()) {
    if (!input || input->group() == nullptr) variable.set_name(own);
  } else if (variable.values().rank() > namesake->second.rank()) {
    variable.set_name(own);  // As in `cos(.lat) * x`.
  } else if (node_of(namesake->second) != node_of(variable)) {
    variable = with_coordinate(variable, namesake->first, std::nullopt);
  }
  return destination.prepared(variable, options);
}

BoundPipeline::BoundPipeline(Pipeline pipeline, const Arguments& arguments, const Options& options,
                             Applied applied)
    : pipeline_(std::move(pipeline)), options_(options) {
  for (const auto& [name, input] : arguments.pairs(flags::with)) {
    LoadOptions how = bound_options(input, arguments);
    how.reread = how.reread || applied == Applied::repeatedly || may_count();
    named_.emplace(name, pipeline::Flow::of(open_value(input, how, options)));
  }
}

std::optional<BoundPipeline> BoundPipeline::of_flag(const Arguments& arguments,
                                                    const Options& options) {
  const auto text = arguments.text(flags::pipeline);
  if (!text) {
    arguments.refuse({&flags::with}, "without -e");
    return std::nullopt;
  }
  return BoundPipeline(checked_pipeline(*text, arguments, warn_of(options)), arguments, options,
                       Applied::repeatedly);
}

void BoundPipeline::select_like(const Group& input, const Selection& selection) {
  if (selection.takes_all()) return;
  for (auto& [name, flow] : named_) {
    if (flow.group() == nullptr) continue;
    Group bound = std::get<Group>(flow.settled());
    if (std::ranges::includes(data_names(bound), data_names(input))) {
      flow = pipeline::Flow::of(subset(std::move(bound), selection));
    }
  }
}

bool BoundPipeline::binds_groups() const {
  return std::ranges::any_of(named_,
                             [](const auto& each) { return each.second.group() != nullptr; });
}

Job BoundPipeline::apply(std::optional<pipeline::Flow> input) const {
  pipeline::Trace trace = pipeline::trace(pipeline_, input, named_, options_);
  return {std::move(input), std::move(trace)};
}

Job BoundPipeline::apply(const Variable& input, const std::string& member) const {
  const std::optional<pipeline::Flow> x = input.values();
  return {x, pipeline::trace(pipeline_, x, named_, options_, member)};
}

Expr BoundPipeline::result_for(const Variable& input, const Group& group,
                               const std::string& member) const try {
  return apply(input, member.empty() ? input.name() : member).result();
} catch (const Error&) {
  rethrow_in(group.label(member));
}

LoadOptions operand_options(const std::string& text, const Arguments& arguments,
                            const std::optional<BoundPipeline>& pipeline) {
  LoadOptions how = operand_options(text, arguments);
  how.reread = how.reread || (pipeline && pipeline->may_count());
  return how;
}

Job make_job(const std::string& pipeline, std::span<const std::string> inputs,
             const Arguments& arguments, const Options& options, Destination* destination) {
  const Pipeline parsed = checked_pipeline(pipeline, arguments, warn_of(options));
  const std::array<std::string, 1> standard_input{"-"};
  if (inputs.empty() && parsed.uses("x")) inputs = standard_input;
  const std::vector<std::string> all = all_inputs(inputs, arguments);
  if (destination != nullptr) destination->output.lock_if_among(all, options);
  BoundPipeline bound(parsed, arguments, options, Applied::once);
  if (inputs.empty()) {
    refuse_operand_flags(arguments);
    return bound.apply(std::nullopt);
  }
  // The members of a group are printed one after another.
  const bool may_reread =
      bound.may_count() || (destination == nullptr && pipeline.find('{') != pipeline.npos);
  Value value = open_operands(inputs, arguments, options, may_reread);
  if (const auto* group = std::get_if<Group>(&value))
    bound.select_like(*group, selection_of(arguments));
  const Choice choice = choice_of(arguments);
  Job job = bound.apply(pipeline::Flow::of(std::move(value), choice));
  pipeline::refuse_cast_of_integers(job.trace.integers_cast, choice);
  return job;
}

Job make_job(const std::string& pipeline, const Expr& x, const Arguments& arguments,
             const Options& options) {
  const Pipeline parsed = checked_pipeline(pipeline, arguments, warn_of(options));
  return BoundPipeline(parsed, arguments, options, Applied::once).apply(x);
}

}  // namespace nxa::app
