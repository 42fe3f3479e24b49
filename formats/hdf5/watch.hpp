// On some damaged files the HDF5 library crashes, or loops without end. Neither can be survived,
// but a program can say which file it was, and end in good order.
#pragma once

#include <cstdint>
#include <string_view>

namespace nxa::hdf5 {

/// Ends the process from a signal handler, perhaps with a broken heap. `place` is printable and
/// names the file. Unless `in_library`, the crash came later, and may have another cause.
using Breakdown = void (*)(std::string_view place, std::string_view event, bool in_library);

/// Costs nothing until the library is first used. From then on this takes the signals of a crash,
/// and SIGVTALRM.
void on_breakdown(Breakdown end);

/// Marks the time in which the calling thread works with the library, whose lock it holds.
class Watch {
 public:
  /// An empty `place` keeps the latest one. `bytes` is what one call may have to decode.
  Watch(std::string_view place, std::int64_t bytes);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// Whether the thread had one already.
  [[nodiscard]] static bool is_nested();
};

}  // namespace nxa::hdf5
