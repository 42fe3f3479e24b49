#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "engine/plan/planner.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// Brings the warnings and the progress of many threads to the caller, one at a time. Progress
/// counts the bytes that each target stands for, or if there is only one, those of its plan.
class Reporter {
 public:
  explicit Reporter(const Options& options) : options_(options) {}

  /// Adds a target to the total. Returns the bytes that it counts for, which keep that in range.
  std::int64_t expect(double bytes);

  /// The name must outlive the target's turn.
  void begin_target(std::string_view name, std::int64_t bytes);

  /// The plan's tasks bring the target `share` of the way from where it is to its end.
  void begin_plan(const Plan& plan, double share);

  void task_done(const Pass& pass);
  void end_target();

  /// Whether the caller has thrown on hearing of progress.
  [[nodiscard]] bool was_interrupted() const { return interrupted_; }

  /// Drops what was already said about this target.
  void warn(const std::string& message);

 private:
  void advance_to(std::int64_t done);

  const Options& options_;
  std::mutex mutex_;
  std::string_view name_;
  std::set<std::string> said_;

  bool interrupted_ = false;
  std::int64_t targets_ = 0;
  std::int64_t total_ = 0;
  std::int64_t done_ = 0;
  std::int64_t target_end_ = 0;

  double scale_ = 1;  // From the plan's bytes to the total's.
  double pass_start_ = 0;
  std::int64_t tasks_done_ = 0;
};

}  // namespace nxa
