// Keeps a signal's handler, which removes temporary files, from seeing a step half done.
#pragma once

namespace nxa {

/// While any thread has one, a signal that would end the process waits. If the process is ending
/// already, the constructor never returns.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

/// Whether the handler of `signal` is to clean up and end the process now. If not, it must return:
/// the signal is raised again once the step is done, or another thread is ending the process.
[[nodiscard]] bool begin_ending(int signal) noexcept;

}  // namespace nxa
