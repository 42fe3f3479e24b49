#include "formats/storage/remote/undo.hpp"

#include <poll.h>
#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

namespace nxa::remote {
namespace {

struct Undoer {
  sem_t wanted{};
  std::atomic<bool> is_done = false;
  std::mutex mutex;
  std::set<const std::function<void()>*> steps;

  void serve() {
    while (sem_wait(&wanted) != 0) {
    }
    const std::scoped_lock lock(mutex);
    for (const auto* step : steps) (*step)();
    is_done = true;
  }
};

std::atomic<Undoer*> undoer = nullptr;

void start_undoer() {
  auto* fresh = new Undoer;
  sem_init(&fresh->wanted, 0, 0);
  // The handler must not run on the thread that it waits for.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([fresh] { fresh->serve(); }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  undoer = fresh;
}

}  // namespace

UndoOnSignal::UndoOnSignal(std::function<void()> undo) : undo_(std::move(undo)) {
  static std::once_flag started;
  std::call_once(started, start_undoer);
  const std::scoped_lock lock(undoer.load()->mutex);
  undoer.load()->steps.insert(&undo_);
}

UndoOnSignal::~UndoOnSignal() {
  const std::scoped_lock lock(undoer.load()->mutex);
  undoer.load()->steps.erase(&undo_);
}

void undo_uploads() noexcept {
  Undoer* thread = undoer;
  if (thread == nullptr) return;
  sem_post(&thread->wanted);
  for (int waited_ms = 0; waited_ms < 10'000 && !thread->is_done; waited_ms += 10) {
    poll(nullptr, 0, 10);
  }
}

}  // namespace nxa::remote
