// A pipeline joined to its inputs: what the commands that take one share.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "app/cli/arguments.hpp"
#include "app/cli/destination.hpp"
#include "base/message.hpp"
#include "nxa/io.hpp"
#include "pipeline/trace.hpp"

namespace nxa::app {

struct Job {
  std::optional<pipeline::Flow> input;
  pipeline::Trace trace;

  /// Throws Error if it is a group.
  [[nodiscard]] const Expr& result() const;

  /// The result as the destination wants it. An array has the input's name, unless it is a member.
  [[nodiscard]] Value to_save(const Destination& destination, const Options& options) const;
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

  /// Applies `selection` to each bound group that has all the arrays of `input`, so that they meet.
  void select_like(const Group& input, const Selection& selection);

  [[nodiscard]] bool binds_groups() const;

  /// If so, its input is read twice.
  [[nodiscard]] bool may_count() const { return pipeline::may_count(pipeline_); }

  /// Checks dtypes and shapes.
  [[nodiscard]] Job apply(std::optional<pipeline::Flow> input) const;

  /// For the array `member` of a group, whose namesakes a group of --with stands for.
  [[nodiscard]] Job apply(const Variable& input, const std::string& member) const;

  /// Its result, which must be an array. Errors name the member.
  [[nodiscard]] Expr result_for(const Variable& input, const Group& group,
                                const std::string& member) const;

 private:
  Pipeline pipeline_;
  Options options_;
  pipeline::NamedFlows named_;
};

/// Those of an operand that may go through the pipeline of -e.
[[nodiscard]] LoadOptions operand_options(const std::string& text, const Arguments& arguments,
                                          const std::optional<BoundPipeline>& pipeline);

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
