#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "array/memory.hpp"
#include "engine/node.hpp"

namespace nxa {

/// What the workspaces of one pass have in common.
struct PassContext {
  std::unordered_set<const Node*> shared_nodes;  ///< Those with several consumers.
  std::int64_t strip_elements = 0;
  std::function<void(const std::string&)> warn;  ///< Thread-safe; drops repeats.
};

/// One thread's memory for making boxes. Nodes reach their operands through it, so that a box of a
/// shared node is made once.
class Workspace {
 public:
  explicit Workspace(const PassContext& context) : context_(context) {}

  /// Frees, when it ends, all that was allocated or produced since it began.
  class Scope {
   public:
    explicit Scope(Workspace& space);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    Workspace& space_;
    std::size_t slab_, memo_size_;
    std::int64_t used_;
  };

  [[nodiscard]] const PassContext& context() const { return context_; }

  [[nodiscard]] ConstBlock produce(const Node& node, const Box& box);
  void fill(const Node& node, const Box& box, const Block& to);

  /// Memory with any content, aligned to a cache line.
  [[nodiscard]] std::byte* allocate(std::int64_t bytes);
  [[nodiscard]] Block allocate(Dtype dtype, const Dims& shape);

  /// `block` if it is dense, else a dense copy.
  [[nodiscard]] ConstBlock densify(const ConstBlock& block);

  /// Calls `write` with a dense block, whose elements end up in `to`.
  void write_densely(const Block& to, const std::function<void(const Block&)>& write);

  /// This thread's object for `owner`, which `make` gives as a unique_ptr when first asked for.
  template <class Make>
  auto& state(const void* owner, Make make) {
    std::shared_ptr<void>& slot = states_[owner];
    if (!slot) slot = make();
    return *static_cast<typename decltype(make())::element_type*>(slot.get());
  }

  /// The stretch of a sequential source that the current task has read.
  struct Stretch {
    const std::byte* data = nullptr;
    std::int64_t first = 0;  ///< The position at `data`.
  };
  std::unordered_map<const Source*, Stretch> stretches;

 private:
  struct Slab {
    Memory memory;
    std::int64_t size;
  };
  struct Memo {
    const Node* node;
    Box box;
    ConstBlock block;
  };

  const PassContext& context_;
  std::vector<Slab> slabs_;
  std::size_t slab_ = 0;  // The one being filled.
  std::int64_t used_ = 0;
  std::vector<Memo> memos_;
  std::unordered_map<const void*, std::shared_ptr<void>> states_;
};

}  // namespace nxa
