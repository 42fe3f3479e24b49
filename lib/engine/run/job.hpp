#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/parallel.hpp"
#include "engine/grid.hpp"
#include "engine/sink.hpp"
#include "engine/workspace.hpp"

namespace nxa {

/// One block of a pass, on the thread that runs it.
struct Task {
  std::int64_t number;
  Box block;  ///< Counted within the pass's domain.
  Workspace& space;
  std::span<const NodePtr> roots;
  const Box& domain;
  const Dims& tile;
  Turn& carry_turn;  ///< For what a job hands from each task to the next.
  Turn& sink_turn;

  /// Calls `visit(box, first)` for each tile, in a scope of its own: the roots' box, and where it
  /// starts in the block.
  void for_each_tile(const std::function<void(const Box&, const Dims&)>& visit) const;

  /// Whether the block is the domain's first along all of `axes`, and whether it is the last.
  [[nodiscard]] std::pair<bool, bool> ends_along(const Dims& axes) const;

  /// Writes the block of the first root to `to`, a tile at a time.
  void fill(const Block& to) const;

  /// Makes `box` of the sink with `make`, in place if it can.
  void deliver(Sink& sink, const Box& box, Dtype dtype,
               const std::function<void(const Block&)>& make) const;
};

/// What a pass does with the blocks of its roots.
class Job {
 public:
  virtual ~Job() = default;

  /// The limits on the shapes of blocks: they are made of whole `chunks`, and if `sequential` are
  /// contiguous in C order.
  [[nodiscard]] virtual SinkTraits constraints() const = 0;

  /// The axes of the domain, from the one that changes least often from task to task.
  [[nodiscard]] virtual Dims task_order(int rank) const { return all_axes(rank); }

  /// What a task costs, apart from making its roots.
  [[nodiscard]] virtual Cost block_cost(const Dims& domain, const Dims& block) const = 0;

  /// The memory that it takes once, however many tasks are in flight.
  [[nodiscard]] virtual std::int64_t shared_bytes(const Dims& /*block*/) const { return 0; }

  /// The time that taking in one tile costs.
  [[nodiscard]] virtual double tile_time(const Dims& block, const Dims& tile) const;

  /// Where it takes its roots' tiles.
  [[nodiscard]] virtual Device site() const { return {}; }

  /// What a job whose site is a device hands back to the host, in the whole pass.
  struct Results {
    double bytes = 0;
    double blocks = 0;
  };
  [[nodiscard]] virtual Results results(const Dims& /*domain*/, const Dims& /*block*/) const {
    return {};
  }

  virtual void run(const Task& task) = 0;

  // The rest lets the ranks of a team share the tasks.

  /// Those along which a task hands state to the next. They are the last of task_order().
  [[nodiscard]] virtual Dims carried_axes() const { return {}; }

  /// That state, if its site is the host.
  virtual void carry(Cargo& /*cargo*/) {}

  /// The one to which the tasks deliver in their order, if any.
  [[nodiscard]] virtual Sink* ordered_sink() const { return nullptr; }

  /// Collective, after all tasks: gives each rank what later passes need of the others' work.
  virtual void unite(Team& team) { ordered_sink()->unite(team); }
};

/// Writes its one root to the sink. `unite` is for anything else that making the root leaves
/// behind.
[[nodiscard]] std::unique_ptr<Job> copy_job(Dtype dtype, std::shared_ptr<Sink> sink,
                                            std::function<void(Team&)> unite = {});

/// What it costs to hold and write one block of an array of `shape`.
[[nodiscard]] Cost write_cost(const SinkTraits& sink, Dtype dtype, const Dims& shape,
                              const Dims& block);

}  // namespace nxa
