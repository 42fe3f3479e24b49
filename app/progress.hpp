#pragma once

#include <cstdint>
#include <functional>

#include "nxa/options.hpp"

namespace nxa::app {

/// For Options::on_progress: after a second it shows a bar, with the rate and the time left.
/// Empty unless standard error is a terminal.
[[nodiscard]] std::function<void(std::int64_t done, std::int64_t total)> progress_bar();

/// Reports several evaluations as one.
class Stretches {
 public:
  /// `total` is the bytes of all of them.
  Stretches(const Options& options, std::int64_t total) : options_(options), total_(total) {}

  /// The options for the next evaluation, which stands for `bytes` of the total.
  [[nodiscard]] Options next(std::int64_t bytes);

 private:
  const Options& options_;
  std::int64_t total_;
  std::int64_t passed_ = 0;
};

}  // namespace nxa::app
