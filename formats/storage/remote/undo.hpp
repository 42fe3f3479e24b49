// Taking back unfinished uploads when a signal ends the process. Its handler can make no request,
// so it wakes a thread that does.
#pragma once

#include <functional>

namespace nxa::remote {

/// While this lives, undo_uploads() has `undo` called. That must not throw.
class UndoOnSignal {
 public:
  explicit UndoOnSignal(std::function<void()> undo);
  UndoOnSignal(const UndoOnSignal&) = delete;
  UndoOnSignal& operator=(const UndoOnSignal&) = delete;
  ~UndoOnSignal();

 private:
  std::function<void()> undo_;
};

/// For the handler. It waits for a few seconds at most.
void undo_uploads() noexcept;

}  // namespace nxa::remote
