#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "array/memory.hpp"
#include "engine/arena.hpp"
#include "engine/node.hpp"
#include "engine/processor.hpp"

namespace nxa {

/// What the workspaces of one pass have in common.
struct PassContext {
  std::unordered_set<const Node*> shared_nodes;  ///< Those with several consumers.
  std::int64_t strip_elements = 0;
  std::function<void(const std::string&)> warn;  ///< Thread-safe; drops repeats.
  bool uses_device = false;
  int threads_per_task = 1;  ///< Those that the tasks leave idle help with copies across a bus.
  int readers_per_task = 1;  ///< For a remote source.
};

/// One thread's memory for making boxes. Nodes reach their operands through it, so that a box of a
/// shared node is made once, and one that is made elsewhere is brought over.
///
/// It is at one *site* at a time, the host or a device, where all blocks that it takes and gives
/// lie. A node finds it at the node's own site, and a job on the host.
class Workspace {
 public:
  explicit Workspace(const PassContext& context);
  Workspace(const Workspace&) = delete;
  ~Workspace();

  /// Frees, when it ends, all that was allocated or produced since it began.
  class Scope {
   public:
    explicit Scope(Workspace& space);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    Workspace& space_;
    std::size_t memo_size_;
    Arena::Mark host_;
    std::vector<Arena::Mark> devices_;
  };

  [[nodiscard]] const PassContext& context() const { return context_; }
  [[nodiscard]] Device site() const { return site_; }
  [[nodiscard]] Processor processor() const { return Processor(site_); }

  /// The result of `work()`, during which the workspace is at `site`.
  template <class Work>
  auto on(Device site, Work work) {
    struct Return {
      Device& site;
      Device home;
      ~Return() { site = home; }
    };
    const Return back{site_, std::exchange(site_, site)};
    return work();
  }

  /// Returns once the site's kernels are done with all memory that scopes have freed. Later
  /// kernels need not wait, as they run in order.
  void wait_for_freed_memory();

  [[nodiscard]] ConstBlock produce(const Node& node, const Box& box);
  void fill(const Node& node, const Box& box, const Block& to);

  /// Memory with any content, aligned to a cache line.
  [[nodiscard]] std::byte* allocate(std::int64_t bytes);
  [[nodiscard]] Block allocate(Dtype dtype, const Dims& shape);

  /// `block` if it is dense, else a dense copy.
  [[nodiscard]] ConstBlock densify(const ConstBlock& block);

  /// Calls `write` with a dense block, whose elements end up in `to`.
  void write_densely(const Block& to, const std::function<void(const Block&)>& write);

  /// The same, where `write` runs at `site`.
  void write_densely(Device site, const Block& to, const std::function<void(const Block&)>& write);

  /// This thread's object for `owner`, which `make` gives as a smart pointer when first asked for.
  template <class Make>
  auto& state(const void* owner, Make make) {
    std::shared_ptr<void>& slot = states_[owner];
    if (!slot) slot = make();
    return *static_cast<typename decltype(make())::element_type*>(slot.get());
  }

  /// For a workspace that outlives the owners.
  void forget_states() { states_.clear(); }

  /// The stretch of a sequential source that the current task has read.
  struct Stretch {
    const std::byte* data = nullptr;
    std::int64_t first = 0;  ///< The position at `data`.
  };
  std::unordered_map<const Source*, Stretch> stretches;

 private:
  struct DeviceSide;
  struct Memo {
    const Node* node;
    Device site;
    Box box;
    ConstBlock block;
  };

  DeviceSide& side_of(Device device);
  ConstBlock make(const Node& node, const Box& box);

  const PassContext& context_;
  Device site_;
  Arena host_;
  std::vector<std::unique_ptr<DeviceSide>> devices_;
  std::vector<Memo> memos_;
  std::unordered_map<const void*, std::shared_ptr<void>> states_;
};

}  // namespace nxa
