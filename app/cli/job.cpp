#include "app/cli/job.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "app/cli/inputs.hpp"
#include "base/fail.hpp"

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

Variable Job::to_save() const {
  Variable variable = result();
  variable.set_name(input ? input->name() : "");
  return variable;
}

BoundPipeline::BoundPipeline(Pipeline pipeline, const Arguments& arguments, const Options& options,
                             Applied applied)
    : pipeline_(std::move(pipeline)), applied_(applied) {
  for (const auto& [name, input] : arguments.pairs(flags::with)) {
    LoadOptions how = bound_options(input, arguments);
    how.reread = how.reread || applied == Applied::repeatedly;
    named_.emplace(name, open_variable(input, how, options));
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

Job BoundPipeline::apply(const std::optional<Variable>& input) const {
  const auto x = input ? std::optional(input->values()) : std::nullopt;
  return {input, pipeline::trace(pipeline_, x, named_)};
}

Job BoundPipeline::apply(const std::optional<Variable>& input, const std::string& label) const try {
  return apply(input);
} catch (const Error&) {
  if (applied_ == Applied::once) throw;
  rethrow_in(label);
}

Job make_job(const std::string& pipeline, std::span<const std::string> inputs,
             const Arguments& arguments, const Options& options, Destination* destination) {
  const Pipeline parsed = checked_pipeline(pipeline, arguments, warn_of(options));
  const std::array<std::string, 1> standard_input{"-"};
  if (inputs.empty() && parsed.uses("x")) inputs = standard_input;
  const std::vector<std::string> all = all_inputs(inputs, arguments);
  if (destination != nullptr) destination->output.lock_if_among(all);
  const BoundPipeline bound(parsed, arguments, options, Applied::once);
  if (!inputs.empty()) return bound.apply(open_operands(inputs, arguments, options), inputs[0]);
  refuse_operand_flags(arguments);
  return bound.apply(std::nullopt, "");
}

Job make_job(const std::string& pipeline, const Expr& x, const Arguments& arguments,
             const Options& options) {
  const Pipeline parsed = checked_pipeline(pipeline, arguments, warn_of(options));
  return BoundPipeline(parsed, arguments, options, Applied::once).apply(x, "");
}

}  // namespace nxa::app
