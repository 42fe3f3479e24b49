// Computing many arrays as one job, with one budget and one report of progress.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "engine/graph.hpp"
#include "engine/sink.hpp"
#include "nxa/options.hpp"

namespace nxa {

struct Target {
  NodePtr node;

  /// Unless empty, it starts each warning about the target as "name: ", if that does not already.
  std::string name;
};

/// Sinks come one at a time, since a file's writer makes them one after another. Sources are
/// opened, read and finished only during a call of write(): each is finished after its last read,
/// and then released.
class Evaluation {
 public:
  Evaluation(std::vector<Target> targets, Options options);
  Evaluation(Evaluation&&) noexcept;
  Evaluation& operator=(Evaluation&&) noexcept;
  ~Evaluation();

  /// Writes all of target `number` to `sink`. Targets are asked for in increasing order, each at
  /// most once; all are asked for unless there is a failure.
  ///
  /// With a team this is collective. A sink that is shared then gets only this rank's part if the
  /// target is shared, and is united.
  void write(std::size_t number, Sink& sink);

  /// Whether a team shares the work on the next target. Else each rank does all of it, as for one
  /// that is small, reads a stream, or holds text. Collective.
  [[nodiscard]] bool shares(std::size_t number);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace nxa
