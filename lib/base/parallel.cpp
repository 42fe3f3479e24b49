#include "base/parallel.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "base/fail.hpp"

namespace nxa {

void Turnstile::enter(std::int64_t task) {
  std::unique_lock lock(mutex_);
  moved_.wait(lock, [&] { return next_ == task || closed_; });
  if (closed_) fail("stopped, because another task failed");
}

void Turnstile::leave(std::int64_t task) {
  const std::scoped_lock lock(mutex_);
  if (task != next_) {
    left_early_.insert(task);
    return;
  }
  do {
    ++next_;
  } while (left_early_.erase(next_) > 0);
  moved_.notify_all();
}

void Turnstile::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  moved_.notify_all();
}

void run_tasks(std::int64_t count, int threads, const std::function<TaskRunner()>& make_runner,
               const std::function<void()>& on_failure) {
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      const TaskRunner run = make_runner();
      for (std::int64_t task = next++; task < count && !failed; task = next++) run(task);
    } catch (...) {
      if (failed.exchange(true)) return;
      failure = std::current_exception();
      on_failure();
    }
  };
  std::vector<std::jthread> helpers;
  try {
    for (int i = 1; i < threads; ++i) helpers.emplace_back(work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // Under a limit on threads or address space, those that did start do all the work.
  }
  work();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

void run_reads(std::int64_t count, int most_threads, const TaskRunner& read) {
  using Clock = std::chrono::steady_clock;
  std::int64_t done = 0;
  for (bool was_quick = true; done < count && was_quick; ++done) {
    const Clock::time_point start = Clock::now();
    read(done);
    was_quick = Clock::now() - start < std::chrono::milliseconds(1);
  }
  run_each(count - done, most_threads, [&](std::int64_t number) { read(done + number); });
}

}  // namespace nxa
