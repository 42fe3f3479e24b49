#include "base/parallel.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "base/fail.hpp"

namespace nxa {
namespace {

class Abandoned : public Error {
 public:
  Abandoned() : Error("stopped, because another task failed") {}
};

bool is_a_tasks_own(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const Error& error) {
  return dynamic_cast<const Abandoned*>(&error) == nullptr;
} catch (...) {
  return false;
}

}  // namespace

void Turnstile::enter(std::int64_t task) {
  std::unique_lock lock(mutex_);
  moved_.wait(lock, [&] { return next_ == task || closed_; });
  if (closed_) throw Abandoned();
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
  std::mutex mutex;
  std::exception_ptr failure;
  std::int64_t failed_task = 0;
  const auto work = [&] {
    std::int64_t task = count;
    try {
      const TaskRunner run = make_runner();
      for (task = next++; task < count; task = failed ? count : next++) run(task);
    } catch (...) {
      std::unique_lock lock(mutex);
      // The earliest task's is told, so that the message does not depend on the threads.
      if (failure && (task > failed_task || !is_a_tasks_own(std::current_exception()))) return;
      failure = std::current_exception();
      failed_task = task;
      lock.unlock();
      if (!failed.exchange(true)) on_failure();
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
