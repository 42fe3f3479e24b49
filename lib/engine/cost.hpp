// The planner's model of a machine. It is fixed, so that a plan depends on the job alone.
#pragma once

#include <algorithm>

#include "nxa/device.hpp"

namespace nxa {

/// What stays in the cache of one CPU core.
inline constexpr double cache_bytes = 512 << 10;

/// Rough times in nanoseconds, with files in the page cache. Only their ratios matter.
namespace price {
inline constexpr double call = 250;            ///< Entering a node.
inline constexpr double task = 10'000;         ///< Handing out a task.
inline constexpr double thread = 150'000;      ///< The work that pays for starting a thread.
inline constexpr double small_target = 2'000;  ///< Setting out to make an array in one piece.
inline constexpr double launch = 20'000;       ///< A kernel or a copy on a device.
inline constexpr double memory_run = 15;       ///< Starting a run of bytes in memory.
inline constexpr double read_run = 900;        ///< A system call that reads.
inline constexpr double write_run = 4'000;     ///< One that writes, while it locks the file.
inline constexpr double chunk = 3'000;         ///< Finding a chunk.
inline constexpr double index = 2;             ///< Following an index.
inline constexpr double sorted_index = 10;     ///< Sorting one.
inline constexpr double ordered = 4;           ///< Sorting or selecting among an element.
inline constexpr double scanned = 0.5;         ///< Adding an element to a running total.
inline constexpr double scalar_step = 50;      ///< An element of a function that has no kernel.
inline constexpr double compute_byte = 0.03;
inline constexpr double gpu_speedup = 30;  ///< Of work within its own memory, over one CPU core.
/// On top, for a buffer larger than the CPU's cache.
inline constexpr double uncached_byte = 0.05;
inline constexpr double state_byte = 0.1;  ///< Bringing the state of a reduction up to date.
inline constexpr double read_byte = 0.1;
inline constexpr double write_byte = 0.2;
/// On top, for the first `scrap_bytes` of each run, which the page cache takes in small pages.
inline constexpr double scrap_byte = 0.8;
inline constexpr double scrap_bytes = 24 << 10;
inline constexpr double decode_byte = 0.6;
inline constexpr double encode_byte = 2;
inline constexpr double spill_byte = 0.6;  ///< Writing it, and reading it back.
}  // namespace price

/// What reading from a source's store costs; by default a local file's prices.
struct ReadPrice {
  double call = price::read_run;
  double byte = price::read_byte;

  /// The reads that should be in flight, as each mostly waits. The prices count on that many.
  int abreast = 1;

  [[nodiscard]] bool is_remote() const { return abreast > 1; }

  [[nodiscard]] double of(double calls, double bytes) const { return calls * call + bytes * byte; }
};

/// Sizes are in bytes, and floating-point because a bad choice of box can overflow an integer.
struct Cost {
  double time = 0;
  double memory = 0;      ///< Of the workspace, until the tile is done.
  double gpu_memory = 0;  ///< The part of `memory` that lies on a GPU.
  double bytes_read = 0;
  double requests = 0;  ///< To a server.

  /// What a task pays only once for its whole block, if it can hold `held_memory` meanwhile:
  /// decoding chunks, or reading a stretch of a pipe.
  double held_time = 0;
  double held_memory = 0;
  double held_bytes_read = 0;
  double held_requests = 0;

  [[nodiscard]] double host_memory() const { return memory - gpu_memory; }

  /// The same work, done at `site`.
  [[nodiscard]] Cost at(Device site) const;

  /// Adds `times` of `other`, which follow each other and so reuse their workspace.
  void add(const Cost& other, double times = 1) {
    time += other.time * times;
    // What is needed only now and then still has to fit when it is.
    const double share = std::min(times, 1.0);
    memory = std::max(memory + other.memory * share, other.memory);
    gpu_memory = std::max(gpu_memory + other.gpu_memory * share, other.gpu_memory);
    bytes_read += other.bytes_read * times;
    requests += other.requests * times;
    held_requests += other.held_requests * times;
    held_time += other.held_time * times;
    held_memory += other.held_memory;
    held_bytes_read += other.held_bytes_read * times;
  }
};

}  // namespace nxa
