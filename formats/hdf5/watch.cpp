#include "formats/hdf5/watch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <ctime>
#include <string>
#include <utility>

#include "array/memory.hpp"
#include "base/text.hpp"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid  // glibc has the name from 2.41 on.
#endif

namespace nxa::hdf5 {
namespace {

// The CPU time that the library may spend on one step without reading or writing. Steps on a sound
// file take milliseconds, but for decoding a large chunk.
constexpr int patience_seconds = 5;
constexpr std::int64_t least_bytes_per_second = 4 << 20;

constexpr std::size_t signal_stack_bytes = 128 << 10;

Breakdown breakdown = nullptr;

// Not on the heap, which the library may have trampled.
std::array<char, 1024> place_text;
std::atomic<std::size_t> place_size = 0;

/// What a thread shares with its own signal handlers.
struct Activity {
  std::atomic<int> depth = 0;
  std::atomic<std::int64_t> seconds_left = 0;
  std::atomic<std::int64_t> seconds_allowed = 0;
  std::atomic<std::int64_t> transfers = 0;
};
constinit thread_local Activity activity;

void note_place(std::string_view place) {
  static std::string latest;
  if (place.empty() || place == latest) return;
  latest = place;
  place_size = printable(place).copy(place_text.data(), place_text.size());
}

void end_with(std::string_view event, bool in_library) {
  breakdown({place_text.data(), place_size}, event, in_library);
}

void on_crash(int /*signal*/) {
  if (activity.depth > 0) end_with("the HDF5 library crashed; the file is damaged", true);
  end_with("nxa crashed after the HDF5 library had read this; the file may be damaged", false);
}

/// The read and write calls of this thread so far; -1 if the system does not tell.
std::int64_t count_transfers() {
  std::array<char, 512> buffer{};
  const int file = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
  if (file < 0) return -1;
  const std::string_view text(buffer.data(),
                              std::max<ssize_t>(read(file, buffer.data(), buffer.size()), 0));
  close(file);
  std::int64_t total = 0;
  for (const std::string_view key : {"syscr: ", "syscw: "}) {
    const std::size_t at = text.find(key);
    if (at == text.npos) return -1;
    std::int64_t count = 0;
    std::from_chars(text.data() + at + key.size(), text.data() + text.size(), count);
    total += count;
  }
  return total;
}

void on_cpu_second(int /*signal*/) {
  if (activity.depth == 0) return;
  const int saved = errno;
  const std::int64_t transfers = count_transfers();
  errno = saved;
  // Counting is itself one read.
  if (transfers != activity.transfers.exchange(transfers) + 1) {
    activity.seconds_left = activity.seconds_allowed.load();
  }
  if (--activity.seconds_left == 0) {
    end_with("the HDF5 library is stuck in a loop; the file is damaged", true);
  }
}

void take_signals() {
  struct sigaction action{};
  sigfillset(&action.sa_mask);
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  action.sa_handler = on_crash;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) {
    sigaction(signal, &action, nullptr);
  }
  action.sa_handler = on_cpu_second;
  sigaction(SIGVTALRM, &action, nullptr);
}

/// A stack for the handlers, as endless recursion uses up the thread's own, and a timer that
/// signals each second of the thread's CPU time. A slow disk or a stopped process thus never
/// counts.
class WatchedThread {
 public:
  WatchedThread() {
    const stack_t stack{.ss_sp = stack_.get(), .ss_size = signal_stack_bytes};
    sigaltstack(&stack, &former_stack_);

    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGVTALRM;
    event.sigev_notify_thread_id = gettid();
    has_timer_ = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
    const itimerspec each_second{.it_interval = {.tv_sec = 1}, .it_value = {.tv_sec = 1}};
    if (has_timer_) timer_settime(timer_, 0, &each_second, nullptr);
  }
  WatchedThread(const WatchedThread&) = delete;
  WatchedThread& operator=(const WatchedThread&) = delete;

  ~WatchedThread() {
    if (has_timer_) timer_delete(timer_);
    sigaltstack(&former_stack_, nullptr);
  }

 private:
  Memory stack_ = allocate_memory(signal_stack_bytes);
  stack_t former_stack_{};
  timer_t timer_{};
  bool has_timer_ = false;
};

}  // namespace

void on_breakdown(Breakdown end) { breakdown = end; }

Watch::Watch(std::string_view place, std::int64_t bytes) {
  if (breakdown != nullptr) {
    [[maybe_unused]] static const bool taken = (take_signals(), true);
    thread_local const WatchedThread thread;
    note_place(place);
  }
  if (activity.depth == 0) {
    activity.seconds_allowed = patience_seconds + bytes / least_bytes_per_second;
  }
  activity.seconds_left = activity.seconds_allowed.load();
  ++activity.depth;
}

Watch::~Watch() { --activity.depth; }

bool Watch::is_nested() { return activity.depth > 1; }

}  // namespace nxa::hdf5
