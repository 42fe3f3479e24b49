#include "app/job.hpp"

#include <fmt/ranges.h>

#include <filesystem>
#include <utility>

#include "app/inputs.hpp"
#include "array/fail.hpp"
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

Pipeline checked_pipeline(const std::string& text, const Arguments& arguments) {
  std::vector<std::string> names;
  for (const auto& [name, input] : arguments.pairs(flags::with)) names.push_back(name);
  Pipeline pipeline = parse(text, names);
  for (const std::string& name : names) {
    if (!pipeline.uses(name)) fail("--with binds '{}', but the pipeline does not use it", name);
  }
  return pipeline;
}

void check_standard_input_is_read_once(const std::optional<std::string>& input,
                                       const Arguments& arguments) {
  int readers = input == "-" ? 1 : 0;
  for (const auto& [name, bound] : arguments.pairs(flags::with)) readers += bound == "-" ? 1 : 0;
  if (readers > 1) fail("standard input can hold only one of the pipeline's arrays");
}

void warn_of_packing(const OpenArray& array, const Options& options) {
  std::vector<std::string_view> names;
  for (const Attribute& attribute : array.info.attributes) {
    if (has_packing({attribute})) names.emplace_back(attribute.name);
  }
  if (names.empty()) return;
  options.on_warning(fmt::format("{}: the pipeline computes on the values as stored, without {}",
                                 array.source->traits().name, fmt::join(names, ", ")));
}

Job join(const Pipeline& pipeline, std::optional<JobInput> input, const Arguments& arguments,
         const Options& options) {
  NamedArrays named;
  for (const auto& [name, text] : arguments.pairs(flags::with)) {
    named.emplace(name, expr_of(open_array(open_bound(text, arguments, options)).source));
  }
  const auto x = input ? std::optional(expr_of(input->array.source)) : std::nullopt;
  Job job{std::move(input), pipeline::trace(pipeline, x, named)};
  if (job.input && job.trace.computes_on_input) warn_of_packing(job.input->array, options);
  return job;
}

}  // namespace

Job make_job(const std::string& pipeline, const std::optional<std::string>& input,
             const Arguments& arguments, const Options& options) {
  const Pipeline parsed = checked_pipeline(pipeline, arguments);
  const auto text = !input && parsed.uses("x") ? std::optional<std::string>("-") : input;
  check_standard_input_is_read_once(text, arguments);
  if (!text) {
    arguments.refuse({&flags::from, &flags::dtype}, "without an INPUT");
    return join(parsed, std::nullopt, arguments, options);
  }
  const Input file = open_operand(*text, arguments, options);
  OpenArray array = open_array(file);
  check_dtype_applied(file, {&array.info, 1}, arguments);
  return join(parsed, JobInput{std::move(array), file.format}, arguments, options);
}

Job make_job(const std::string& pipeline, std::shared_ptr<Source> x, const Arguments& arguments,
             const Options& options) {
  const Pipeline parsed = checked_pipeline(pipeline, arguments);
  check_standard_input_is_read_once(std::nullopt, arguments);
  const ArrayInfo info{.dtype = x->traits().dtype, .layout = x->traits().layout};
  return join(parsed, JobInput{{info, std::move(x)}}, arguments, options);
}

BoundPipeline::BoundPipeline(const std::string& text, const Arguments& arguments,
                             const Options& options)
    : pipeline_(checked_pipeline(text, arguments)) {
  for (const auto& [name, input] : arguments.pairs(flags::with)) {
    named_.emplace(name, expr_of(open_array(open_bound(input, arguments, options)).source));
  }
}

}  // namespace nxa::app
