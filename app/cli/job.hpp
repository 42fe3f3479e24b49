// A pipeline joined to its inputs: what the commands that take one share.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "app/cli/arguments.hpp"
#include "app/cli/destination.hpp"
#include "base/message.hpp"
#include "pipeline/trace.hpp"

namespace nxa::app {

struct Job {
  std::optional<Variable> input;
  pipeline::Trace trace;

  [[nodiscard]] const Expr& result() const { return trace.result(); }

  /// The result under the input's name.
  [[nodiscard]] Variable to_save() const;
};

/// How often a pipeline is applied. A pipe that --with binds can serve once, and is else spooled.
enum class Applied { once, repeatedly };

/// A parsed pipeline, and the open arrays of --with.
class BoundPipeline {
 public:
  BoundPipeline(Pipeline pipeline, const Arguments& arguments, const Options& options,
                Applied applied);

  /// For -e, which is applied to each array of a file. Nothing without that flag.
  [[nodiscard]] static std::optional<BoundPipeline> of_flag(const Arguments& arguments,
                                                            const Options& options);

  /// Checks dtypes and shapes. Reads no elements.
  [[nodiscard]] Job apply(const std::optional<Variable>& input) const;

  /// The same, where `label` names the input in errors if it is one of many.
  [[nodiscard]] Job apply(const std::optional<Variable>& input, const std::string& label) const;

 private:
  Pipeline pipeline_;
  Applied applied_;
  NamedArrays named_;
};

/// Parses the pipeline, then opens the arrays of --with and `inputs`, and checks dtypes and shapes.
/// Without inputs, a pipeline that uses `x` gets standard input. A `destination` that is among
/// them is locked first.
[[nodiscard]] Job make_job(const std::string& pipeline, std::span<const std::string> inputs,
                           const Arguments& arguments, const Options& options,
                           Destination* destination = nullptr);

/// The same, with `x` from no file.
[[nodiscard]] Job make_job(const std::string& pipeline, const Expr& x, const Arguments& arguments,
                           const Options& options);

}  // namespace nxa::app
