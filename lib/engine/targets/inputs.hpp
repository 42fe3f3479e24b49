#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/subgraph.hpp"

namespace nxa {

/// The sources that an evaluation's targets read, each open from its first use to its last. If too
/// many would wait for a later target, a deferred one is finished, and opened again then.
class Inputs {
 public:
  struct Input {
    NodePtr leaf;                    ///< One that names it.
    std::vector<std::size_t> users;  ///< The targets, in order.
    std::shared_ptr<Source> source;  ///< While it is open.
    bool waits = false;              ///< Whether it stays open between its users.
    std::size_t shared_until = 0;    ///< Its users below this have been looked at for common work.

    /// As the pipe had it, once `source` is a store that stands in for one.
    std::unique_ptr<Layout> pipe_layout;

    [[nodiscard]] bool is_pipe() const { return source->traits().sequential; }

    /// Whether more than one target would have to read a sequential source.
    [[nodiscard]] bool is_shared_pipe() const {
      return users.size() > 1 && is_pipe() && source->traits().layout.size() > 0;
    }
  };

  Inputs();

  /// Notes the leaves of the next target.
  void add(const Subgraph& graph);

  [[nodiscard]] std::span<Input* const> of(std::size_t target) const {
    return std::span(used_).subspan(starts_[target], starts_[target + 1] - starts_[target]);
  }

  /// Whether few enough sources would be open after open(target).
  [[nodiscard]] bool has_room_for(std::size_t target) const;

  /// Opens those of the target's sources that are not open yet.
  void open(std::size_t target);

  /// What a plan reads in place of `node`: the node itself, unless it is a leaf that names one of
  /// the sources of `target`, which is open.
  [[nodiscard]] NodePtr bound(NodePtr node, std::size_t target) const;

  /// Releases the sources that need not stay open after the target, first finishing them if it
  /// `went_well`.
  void close(std::size_t target, bool went_well);

 private:
  [[nodiscard]] bool stays_open(Input& input, std::size_t target);

  std::unordered_map<const void*, Input> inputs_;
  std::vector<Input*> used_;            // By one target after another.
  std::vector<std::size_t> starts_{0};  // Of each target in `used_`, and the end.
  std::ptrdiff_t most_open_;
  std::ptrdiff_t open_ = 0;
  std::ptrdiff_t waiting_ = 0;
};

}  // namespace nxa
