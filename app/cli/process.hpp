// How the process starts, and how it ends on a signal or a crash.
#pragma once

#include <cstddef>
#include <functional>

namespace nxa::app {

/// Comes before anything is opened.
void prepare_process();

/// From now on, a file that breaks the HDF5 library is damage that was found, not an error.
void report_breakdown_as_damage();

/// The highest exit status of `step(0)` to `step(count - 1)`. A step that ends its process, by
/// breaking the HDF5 library, does not keep the later ones from running. A step must flush its
/// output, and can rely on nothing that another has left in memory.
[[nodiscard]] int run_for_each(std::size_t count, const std::function<int(std::size_t)>& step);

}  // namespace nxa::app
