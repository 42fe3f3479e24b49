#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>
#include <utility>

namespace nxa {

/// Lets numbered tasks through a section in the order of their numbers, from 0.
class Turnstile {
 public:
  /// Returns once every earlier task has left. Throws if the turnstile is closed.
  void enter(std::int64_t task);

  /// A task that has no business in the section may leave without entering.
  void leave(std::int64_t task);

  /// Turns away whoever waits, now or later, because an earlier task has failed.
  void close();

 private:
  std::mutex mutex_;
  std::condition_variable moved_;
  std::int64_t next_ = 0;
  std::set<std::int64_t> left_early_;
  bool closed_ = false;
};

/// One task's way through a section that all pass in order.
class Turn {
 public:
  virtual ~Turn() = default;

  /// As Turnstile's. Entering or leaving again does nothing.
  virtual void enter() = 0;
  void leave() {
    if (!std::exchange(has_left_, true)) go();
  }

 private:
  virtual void go() = 0;

  bool has_left_ = false;
};

class TurnAt final : public Turn {
 public:
  TurnAt(Turnstile& turnstile, std::int64_t task) : turnstile_(turnstile), task_(task) {}

  void enter() override { turnstile_.enter(task_); }

 private:
  void go() override { turnstile_.leave(task_); }

  Turnstile& turnstile_;
  std::int64_t task_;
};

using TaskRunner = std::function<void(std::int64_t task)>;

/// Runs the tasks from 0 to below `count` on `threads` threads, this one among them. Each calls
/// `make_runner` once, then starts tasks in the order of their numbers. After a failure no more
/// start, `on_failure` is called, and the first exception is rethrown.
void run_tasks(std::int64_t count, int threads, const std::function<TaskRunner()>& make_runner,
               const std::function<void()>& on_failure);

/// The same for tasks that need nothing of their thread.
inline void run_each(std::int64_t count, int threads, const TaskRunner& run) {
  run_tasks(count, int(std::min<std::int64_t>(threads, count)), [&] { return run; }, [] {});
}

/// For reads that may or may not have to wait for a server: it starts other threads only once one
/// has had to.
void run_reads(std::int64_t count, int most_threads, const TaskRunner& read);

}  // namespace nxa
