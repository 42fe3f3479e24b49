#include "python/watched.hpp"

#include <nanobind/nanobind.h>

#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "python/values.hpp"

namespace nxa::python {
namespace {

namespace nb = nanobind;

/// It is no Error, so that the library takes it for none of its own.
class Cancelled : public std::exception {};

class Watch {
 public:
  void work(const Limits& limits, const std::function<void(const Options&)>& job) {
    std::exception_ptr failure;
    try {
      job({.threads = limits.threads,
           .memory = limits.memory,
           .on_warning = [this](const std::string& message) { await_python(message); },
           .on_progress = [this](std::int64_t, std::int64_t) { await_python(std::nullopt); }});
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = failure;
    is_done_ = true;
    changed_.notify_all();
  }

  /// Without the GIL. Returns what Python has raised, or else the job.
  std::exception_ptr wait() {
    constexpr std::chrono::milliseconds patience(30);
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait_for(lock, patience, [&] { return is_done_ || warning_; });
      if (is_done_) return failure_;
      const std::optional<std::string> warning = warning_;
      lock.unlock();
      const std::exception_ptr raised = ask_python(warning);
      lock.lock();
      if (!failure_) failure_ = raised;
      if (warning) warning_.reset();
      changed_.notify_all();
    }
  }

 private:
  /// A warning may be an error there, which must come before any output is committed.
  void await_python(std::optional<std::string> warning) {
    std::unique_lock lock(mutex_);
    if (warning) {
      warning_ = std::move(warning);
      changed_.notify_all();
      changed_.wait(lock, [&] { return !warning_; });
    }
    if (failure_) throw Cancelled();
  }

  static std::exception_ptr ask_python(const std::optional<std::string>& warning) {
    const nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (warning) nb::module_::import_("nxa._warnings").attr("warn")(text_of(*warning));
    } catch (const nb::python_error&) {
      return std::current_exception();
    }
    return nullptr;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<std::string> warning_;
  std::exception_ptr failure_;
  bool is_done_ = false;
};

}  // namespace

void run_watched(const Limits& limits, const std::function<void(const Options&)>& job) {
  Watch watch;
  std::exception_ptr failure;
  {
    const nb::gil_scoped_release released;
    const std::jthread worker([&] { watch.work(limits, job); });
    failure = watch.wait();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace nxa::python
