#include "engine/targets/reporter.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"

namespace nxa {
namespace {

constexpr double most_progress = 0x1p61;  // Headers may claim any sizes.

double weight_of(const Pass& pass) {
  const double made = double(product(pass.domain.count)) * width_of(pass.roots[0]->dtype());
  return std::max(double(pass.bytes_read), made);
}

}  // namespace

std::int64_t Reporter::expect(double bytes) {
  const std::int64_t counted = std::llround(std::clamp(most_progress - double(total_), 0.0, bytes));
  ++targets_;
  total_ += counted;
  return counted;
}

void Reporter::begin_target(std::string_view name, std::int64_t bytes) {
  name_ = name;
  said_.clear();
  target_end_ += bytes;
}

void Reporter::begin_plan(const Plan& plan, double share) {
  double weight = 0;
  for (const Pass& pass : plan.passes) weight += weight_of(pass);
  if (targets_ == 1) total_ = target_end_ = std::llround(std::min(weight, most_progress));
  scale_ = share * double(target_end_ - done_) / std::max(weight, 1.0);
  pass_start_ = double(done_);
  tasks_done_ = 0;
}

void Reporter::task_done(const Pass& pass) {
  if (!options_.on_progress) return;
  const std::scoped_lock lock(mutex_);
  const double share = double(++tasks_done_) / double(pass.grid.size());
  const double done = pass_start_ + scale_ * weight_of(pass) * share;
  if (tasks_done_ == pass.grid.size()) {
    pass_start_ = done;
    tasks_done_ = 0;
  }
  advance_to(std::llround(done));
}

void Reporter::end_target() {
  if (options_.on_progress && done_ < target_end_) advance_to(target_end_);
}

void Reporter::warn(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (!options_.on_warning || !said_.insert(message).second) return;
  const std::string prefix = name_.empty() ? "" : fmt::format("{}: ", name_);
  options_.on_warning(message.starts_with(prefix) ? message : prefix + message);
}

void Reporter::advance_to(std::int64_t done) {
  done_ = std::clamp(done, done_, target_end_);
  try {
    options_.on_progress(done_, total_);
  } catch (...) {
    interrupted_ = true;
    throw;
  }
}

}  // namespace nxa
