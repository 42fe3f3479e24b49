#include "formats/storage/interruption.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace nxa {
namespace {

constexpr int process_ends = -1;

std::atomic<int> open_steps = 0;  // Or process_ends.
std::atomic<int> waiting_signal = 0;

}  // namespace

Uninterrupted::Uninterrupted() {
  int steps = open_steps;
  do {
    while (steps == process_ends) pause();
  } while (!open_steps.compare_exchange_weak(steps, steps + 1));
}

Uninterrupted::~Uninterrupted() {
  if (--open_steps > 0) return;
  if (const int signal = waiting_signal.exchange(0)) std::raise(signal);
}

bool begin_ending(int signal) noexcept {
  waiting_signal = signal;
  int none = 0;
  return open_steps.compare_exchange_strong(none, process_ends);
}

}  // namespace nxa
