#include "app/cli/job.hpp"

#include <array>
#include <filesystem>
#include <utility>

#include "attributes/conventions.hpp"
#include "base/fail.hpp"
#include "formats/files/kept_axes.hpp"
#include "formats/files/unpack.hpp"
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

BoundPipeline::BoundPipeline(const std::string& text, const Arguments& arguments,
                             const Options& options, Applied applied)
    : BoundPipeline(checked_pipeline(text, arguments, warn_of(options)), arguments, options,
                    applied) {}

BoundPipeline::BoundPipeline(Pipeline pipeline, const Arguments& arguments, const Options& options,
                             Applied applied)
    : pipeline_(std::move(pipeline)), warn_(warn_of(options)) {
  for (const auto& [name, input] : arguments.pairs(flags::with)) {
    bound_[name] =
        open_array(open_bound(input, arguments, options, applied == Applied::repeatedly));
    named_.emplace(name, expr_of(bound_[name].source));
  }
}

Job BoundPipeline::apply(std::optional<JobInput> input) const {
  const auto x = input ? std::optional(expr_of(input->array.source)) : std::nullopt;
  Job job{std::move(input), pipeline::trace(pipeline_, x, named_)};
  for (const std::string& name : job.trace.computes_on) {
    warn_of_packing(name == "x" ? job.input->array : bound_.at(name), "the pipeline computes on",
                    warn_);
  }
  if (!job.input) return job;
  const OpenArray& array = job.input->array;
  if (!job.trace.computes_on.contains("x") && job.trace.keeps_attributes &&
      loses_unsigned(array.info.attributes, array.info.dtype, job.result().dtype())) {
    warn_of_packing(array, "the pipeline casts", warn_);
  }
  job.axis_names = axis_names_after(array.info);
  return job;
}

std::vector<std::string> BoundPipeline::axis_names_after(const ArrayInfo& input) const {
  // What a pipeline makes of a stored view may depend on strides that the stand-in lacks.
  if (input.axis_names.empty() || input.layout != Layout(input.layout.shape())) return {};
  const auto source = std::make_shared<AbsentSource>(input);
  const NodePtr result = node_of((*this)(expr_of(source)).result());
  return kept_names(kept_axes(result, *source), input.axis_names);
}

Job make_job(const std::string& pipeline, std::span<const std::string> inputs,
             const Arguments& arguments, const Options& options,
             const BeforeOpening& before_opening) {
  const Pipeline parsed = checked_pipeline(pipeline, arguments, warn_of(options));
  const std::array<std::string, 1> standard_input{"-"};
  if (inputs.empty() && parsed.uses("x")) inputs = standard_input;
  check_standard_input_is_read_once(inputs, arguments);
  if (before_opening) before_opening(inputs);
  const BoundPipeline bound(parsed, arguments, options, Applied::once);
  if (!inputs.empty()) return bound.apply(open_operands(inputs, arguments, options));
  refuse_operand_flags(arguments);
  return bound.apply(std::nullopt);
}

Job make_job(const std::string& pipeline, std::shared_ptr<Source> x, const Arguments& arguments,
             const Options& options) {
  const ArrayInfo info{.dtype = x->traits().dtype, .layout = x->traits().layout};
  return BoundPipeline(pipeline, arguments, options, Applied::once)
      .apply(JobInput{{info, std::move(x)}});
}

}  // namespace nxa::app
