// A pipeline joined to its inputs: what the commands that take one share.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "app/cli/arguments.hpp"
#include "app/cli/inputs.hpp"
#include "pipeline/trace.hpp"

namespace nxa::app {

struct Job {
  std::optional<JobInput> input;
  pipeline::Trace trace;
  std::vector<std::string> axis_names;  ///< The result's, as in ArrayInfo.

  [[nodiscard]] const Expr& result() const { return trace.result(); }
};

/// How often a pipeline is applied. A pipe that --with binds can serve once, and is else spooled.
enum class Applied { once, repeatedly };

/// A parsed pipeline, and the open arrays of --with.
class BoundPipeline {
 public:
  BoundPipeline(const std::string& text, const Arguments& arguments, const Options& options,
                Applied applied);
  BoundPipeline(Pipeline pipeline, const Arguments& arguments, const Options& options,
                Applied applied);

  /// Checks dtypes and shapes, and warns of computing on packed values. Reads no elements.
  [[nodiscard]] Job apply(std::optional<JobInput> input) const;

  /// The same without the warning, for a command that gives its own.
  [[nodiscard]] pipeline::Trace operator()(const Expr& x) const {
    return pipeline::trace(pipeline_, x, named_);
  }

 private:
  [[nodiscard]] std::vector<std::string> axis_names_after(const ArrayInfo& input) const;

  Pipeline pipeline_;
  Warn warn_;
  std::map<std::string, OpenArray> bound_;
  NamedArrays named_;
};

using BeforeOpening = std::function<void(std::span<const std::string> inputs)>;

/// Parses the pipeline, then opens the arrays of --with and `inputs`, and checks dtypes and shapes.
/// Without inputs, a pipeline that uses `x` gets standard input.
[[nodiscard]] Job make_job(const std::string& pipeline, std::span<const std::string> inputs,
                           const Arguments& arguments, const Options& options,
                           const BeforeOpening& before_opening = {});

/// The same, with `x` from no file.
[[nodiscard]] Job make_job(const std::string& pipeline, std::shared_ptr<Source> x,
                           const Arguments& arguments, const Options& options);

}  // namespace nxa::app
