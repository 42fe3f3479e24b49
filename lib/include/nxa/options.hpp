#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "nxa/message.hpp"

namespace nxa {

class Team;

/// How an expression is evaluated. None of it changes an exactly specified result.
/// A negative number is an error.
struct Options {
  /// The most tasks in flight; 0 means one for each CPU that this process may use.
  int threads = 0;

  /// The budget in bytes for all working memory; 0 means 1 GiB, or less under a tighter cgroup
  /// limit. What does not fit spills to $TMPDIR.
  std::int64_t memory = 0;

  /// Hears each warning once, from one thread at a time. If it throws, the evaluation fails.
  /// Without it warnings, such as that a cast lost range, go unheard.
  std::function<void(const std::string& message)> on_warning = {};

  /// Hears how many of the plan's bytes have been worked through, from one thread at a time.
  /// If it throws, the evaluation fails.
  std::function<void(std::int64_t done, std::int64_t total)> on_progress = {};

  // The next three serve tests, and a later release may ignore them.

  /// A cap on the elements of one task's block; 0 leaves it to the planner.
  std::int64_t block_elements = 0;

  /// The elements that a fused chain of elementwise operations works on at a time; 0 leaves it to
  /// the library.
  std::int64_t strip_elements = 0;

  /// Whether chains of elementwise operations are fused.
  bool fuse = true;

  /// How warnings call the settings that they name.
  Spelling spelling = library_spelling;

  /// The processes that share the work. Only the command makes one, for --mpi.
  std::shared_ptr<Team> team = {};
};

}  // namespace nxa
