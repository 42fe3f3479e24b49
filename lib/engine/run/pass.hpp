#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/grid.hpp"
#include "engine/run/job.hpp"

namespace nxa {

/// A plain list of tasks: each makes one block of the roots, a tile at a time, for the job.
struct Pass {
  /// A sequential source, and the positions that each task needs of it. Neither end ever recedes.
  struct Stream {
    std::shared_ptr<FlatSource> source;
    std::vector<Span> spans;
  };

  struct Cache {
    std::shared_ptr<Source> source;
    std::int64_t bytes;
  };

  std::string purpose;
  std::vector<NodePtr> roots;
  Box domain;  ///< The box of the roots that the pass covers.
  Dims block;
  Dims tile;
  Grid grid;
  std::unique_ptr<Job> job;
  std::vector<Stream> streams;
  std::vector<Cache> caches;
  int in_flight = 1;
  int readers_per_task = 1;  ///< For a remote source.
  std::int64_t memory = 0;   ///< With all those tasks in flight.
  std::int64_t bytes_read = 0;
  std::int64_t requests = 0;
};

/// Lends the sources their caches for as long as it lives.
class CacheLease {
 public:
  explicit CacheLease(const std::vector<Pass::Cache>& caches) : caches_(caches) {
    for (const Pass::Cache& cache : caches_) cache.source->set_cache_bytes(cache.bytes);
  }
  CacheLease(const CacheLease&) = delete;
  ~CacheLease() {
    for (const Pass::Cache& cache : caches_) cache.source->set_cache_bytes(0);
  }

 private:
  const std::vector<Pass::Cache>& caches_;
};

/// Calls `task_done` after each task, from any thread.
void run_pass(const Pass& pass, PassContext given, const std::function<void()>& task_done);

/// The same, as one rank of a team, for a pass without streams. All ranks hear each warning, some
/// of them twice.
void share_pass(Team& team, const Pass& pass, PassContext given,
                const std::function<void()>& task_done);

}  // namespace nxa
