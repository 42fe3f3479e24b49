#include "nxa/io.hpp"

#include "engine/execute.hpp"
#include "formats/files/formats.hpp"
#include "formats/files/input.hpp"
#include "formats/files/output.hpp"
#include "ops/expr.hpp"

namespace nxa {
namespace {

const Format* format_if_named(const std::string& name) {
  return name.empty() ? nullptr : &format_named(name);
}

}  // namespace

Expr load_lazy(const std::string& input, const LoadOptions& how, const Options& options) {
  const ReadOptions reading{
      .dtype = how.dtype, .allow_external = how.allow_external, .warn = warn_of(options)};
  return expr_of(open_array(open_input(input, format_if_named(how.format), reading)).source);
}

Array load(const std::string& input, const LoadOptions& how, const Options& options) {
  return evaluate(load_lazy(input, how, options), options);
}

void save(const std::string& output, const Expr& expr, const SaveOptions& how,
          const Options& options) {
  const NodePtr node = node_of(expr);
  ArraySpec spec{.dtype = expr.dtype(), .shape = expr.shape(), .chunks = how.chunks};
  if (!how.compression.empty()) spec.compression = parse_compression(how.compression);
  write_array(parse_output(output, format_if_named(how.format)), std::move(spec), how.overwrite,
              warn_of(options), [&](Sink& sink) { execute(node, sink, options); });
}

}  // namespace nxa
