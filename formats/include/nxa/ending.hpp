// For a program that must leave no temporary files when a signal or a crash ends it.
#pragma once

#include <string_view>

namespace nxa {

/// Whether the handler of `signal` is to clean up and end the process now. If not, it must return:
/// the signal is raised again once a step is done, or another thread is ending the process.
[[nodiscard]] bool may_end_on(int signal) noexcept;

/// Takes back all that unfinished outputs have written. Safe in a signal's handler.
void undo_outputs() noexcept;

/// Ends the process from a signal handler, perhaps with a broken heap. `place` is printable and
/// names the file. Unless `in_library`, the crash came later, and may have another cause.
using Breakdown = void (*)(std::string_view place, std::string_view event, bool in_library);

/// On some damaged files the HDF5 library crashes, or loops without end, and `end` is then called.
/// From the first use of that library on, this takes the signals of a crash, and SIGVTALRM.
void on_breakdown(Breakdown end);

}  // namespace nxa
