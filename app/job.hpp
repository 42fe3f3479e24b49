// A pipeline joined to its inputs: what run, show and explain share.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "app/arguments.hpp"
#include "formats/format.hpp"
#include "pipeline/trace.hpp"

namespace nxa::app {

/// The array that flows in as `x`.
struct JobInput {
  OpenArray array;
  const Format* format = nullptr;  ///< Null if it comes from no file.
};

struct Job {
  std::optional<JobInput> input;
  pipeline::Trace trace;

  [[nodiscard]] const Expr& result() const { return trace.result(); }
};

/// Parses the pipeline, then opens `input` and the arrays of --with, and checks dtypes and shapes.
/// Without `input`, a pipeline that uses `x` gets standard input. Reads no elements.
[[nodiscard]] Job make_job(const std::string& pipeline, const std::optional<std::string>& input,
                           const Arguments& arguments, const Options& options);

/// The same, with `x` from no file.
[[nodiscard]] Job make_job(const std::string& pipeline, std::shared_ptr<Source> x,
                           const Arguments& arguments, const Options& options);

/// A pipeline with the arrays of --with, to be applied to any number of inputs.
class BoundPipeline {
 public:
  BoundPipeline(const std::string& text, const Arguments& arguments, const Options& options);

  [[nodiscard]] pipeline::Trace operator()(const Expr& x) const {
    return pipeline::trace(pipeline_, x, named_);
  }

 private:
  Pipeline pipeline_;
  NamedArrays named_;
};

}  // namespace nxa::app
