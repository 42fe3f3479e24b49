// Small targets need no plan: each is one task, which makes all of it as one tile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <vector>

#include "engine/arena.hpp"
#include "engine/run/pass.hpp"
#include "engine/targets/inputs.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// Whether the graph is small, as far as its shapes tell. Its sources may yet rule that out.
[[nodiscard]] bool looks_small(const Subgraph& graph, const Options& options);

/// A run of small targets, which are computed side by side into memory.
class Batch {
 public:
  struct Member {
    const Subgraph* graph = nullptr;
    std::byte* values = nullptr;  ///< Dense.
    std::vector<std::string> warnings;
    std::exception_ptr failure;
  };

  Batch(Inputs& inputs, const Options& options);

  /// Forgets its members, and keeps their memory for a run from target `first` on.
  void restart(std::size_t first);

  /// Opens the sources of the next target, whose graph looks small, and takes it in unless they
  /// are too large or it has no room. Returns whether a further target may follow.
  bool offer(const Subgraph& graph);

  /// Gives each member its values or its failure.
  void compute();

  /// Null if the target is not a member.
  [[nodiscard]] Member* find(std::size_t target);

 private:
  void make(std::size_t target, PassContext& context, Workspace& space);

  Inputs& inputs_;
  const Options& options_;
  std::size_t first_ = 0;
  std::vector<Member> members_;
  std::vector<Pass::Cache> caches_;
  Arena results_;
  double memory_ = 0;  // Of the results and the caches.
  double time_ = 0;
  int abreast_ = 1;  // The threads, or more where members wait for a server.
};

}  // namespace nxa
