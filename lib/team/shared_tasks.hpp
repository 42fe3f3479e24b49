// Numbered tasks, dealt to the ranks of a team as they ask for more.
//
// A rank takes a *range* of neighbouring tasks, about as many as it runs at once. Within a range,
// turns are taken as in one process. Between two, the later asks the rank of the earlier for its
// turn, and for any state that goes with it. So all is merged in the order of the tasks.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "base/parallel.hpp"
#include "team/team.hpp"

namespace nxa {

/// A section that the tasks pass in order.
struct Section {
  /// The tasks come in chains of so many, and each chain starts afresh.
  std::int64_t chain = INT64_MAX;

  /// The state that each task leaves to the next of its chain, if there is any.
  std::function<void(Cargo&)> carry = {};

  /// Whether the state cannot travel, so that one rank must take all of a chain.
  bool stays = false;
};

inline constexpr std::size_t section_count = 2;
using Turns = std::array<Turn*, section_count>;

struct SharedTasks {
  std::string what;  ///< As for the steps of a Team.
  std::int64_t count = 0;
  int threads = 1;  ///< Of this rank.
  std::array<Section, section_count> sections = {};

  /// Each thread calls it once. A turn that a task has not left is left after it.
  std::function<std::function<void(std::int64_t task, const Turns& turns)>()> make_runner;

  /// Hears of each task, from any thread: of this rank's when it is done, and of the others' about
  /// when they start.
  std::function<void()> on_task = [] {};
};

/// Collective. If a task fails, all ranks throw its failure.
void run_shared(Team& team, const SharedTasks& tasks);

}  // namespace nxa
