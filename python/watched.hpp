#pragma once

#include <cstdint>
#include <functional>

#include "nxa/options.hpp"

namespace nxa::python {

struct Limits {
  int threads = 0;
  std::int64_t memory = 0;
};

/// Runs `job` on a thread of its own, without the GIL. Python hears signals only on its main
/// thread, so this one stays free to notice Ctrl-C, and to raise the job's warnings.
void run_watched(const Limits& limits, const std::function<void(const Options&)>& job);

}  // namespace nxa::python
