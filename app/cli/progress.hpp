#pragma once

#include <cstdint>
#include <functional>

namespace nxa::app {

/// For Options::on_progress: after a second it shows a bar, with the rate and the time left.
/// Empty unless standard error is a terminal.
[[nodiscard]] std::function<void(std::int64_t done, std::int64_t total)> progress_bar();

}  // namespace nxa::app
