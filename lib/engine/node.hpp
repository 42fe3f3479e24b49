#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/box.hpp"
#include "engine/cost.hpp"
#include "engine/graph.hpp"
#include "kernels/block.hpp"
#include "kernels/step.hpp"
#include "nxa/device.hpp"
#include "nxa/move.hpp"

namespace nxa {

class Lowering;
class Sink;
class Workspace;
struct BlockLimits;
struct PassRequest;

/// A box of an operand that a node needs for a box of its own.
struct Need {
  int operand = 0;
  Box box;
  double times = 1;  ///< How many such boxes, one after another, on average.

  /// Whether it is made first, and then serves those within it.
  bool covers = false;
};

/// Where boxes are best cut: along each axis at `phase`, and then every `size` indices.
struct Grain {
  Dims size;
  Dims phase;

  /// Anywhere.
  explicit Grain(int rank) : size(Dims::filled(rank, 1)), phase(Dims::filled(rank, 0)) {}

  /// Takes `other`'s cuts along `other_axis` for `axis`, if they are coarser.
  void coarsen(int axis, const Grain& other, int other_axis);

  /// Takes `other`'s cuts for an `axis` that walks `other_axis` from `start` on, `step` apart.
  void follow(int axis, const Grain& other, int other_axis, std::int64_t start, std::int64_t step);
};

/// What the planner must know of a kind of node, beyond its needs and costs.
struct NodeTraits {
  bool takes_axes_whole = false;   ///< Even one element needs all of some axes of its operand.
  bool revisits_operands = false;  ///< It goes over them many times, however it is cut up.
  bool indexes_operand = false;    ///< Values decide what it reads of its first operand.
  bool transfers = false;          ///< It only brings its operand to another device.
  bool is_view = false;            ///< It only shows one box of its operand in another way.
};

/// An immutable step of the lazy graph, which makes any box of its result from boxes of its
/// operands. A kind of node overrides produce(), fill() or both.
class Node {
 public:
  /// Throws Error past graph::max_depth.
  Node(Dtype dtype, Dims shape, std::vector<NodePtr> operands);
  virtual ~Node() = default;

  [[nodiscard]] Dtype dtype() const { return dtype_; }
  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] int rank() const { return shape_.size(); }
  [[nodiscard]] double bytes() const { return double(product(shape_)) * width_of(dtype_); }
  [[nodiscard]] const std::vector<NodePtr>& operands() const { return operands_; }
  [[nodiscard]] const Node& operand(int i = 0) const { return *operands_[i]; }

  /// Where its values belong: with the first operand that is on a device, unless it says otherwise.
  [[nodiscard]] Device device() const { return device_; }

  /// Where it runs, and so where its blocks lie: on its device, or else on the host.
  [[nodiscard]] Device site() const { return site_; }

  /// What its device declined, and why: "sqrt of complex64: there is no kernel for it".
  [[nodiscard]] const std::string& declined() const { return declined_; }

  /// The kind and its parameters. Nodes with the same signature, dtype, shape and operands are
  /// equal.
  [[nodiscard]] virtual std::string signature() const = 0;

  /// The same step on other operands of the same dtypes and shapes.
  [[nodiscard]] virtual NodePtr with_operands(std::vector<NodePtr> operands) const = 0;

  /// The node after `move`, which gives `shape`, if it can take the move in; else null.
  [[nodiscard]] virtual NodePtr absorb(const Move& move, const Dims& shape) const;

  [[nodiscard]] virtual NodeTraits traits() const { return {}; }

  /// The elementwise operations that it consists of, if it is such a chain.
  [[nodiscard]] virtual std::span<const Step> steps() const { return {}; }

  /// The source whose elements it is, if it is a load; else null.
  [[nodiscard]] virtual const std::shared_ptr<Source>& source() const;

  /// Where its elements lie, if it is a load of a FlatSource on the host; else null.
  [[nodiscard]] virtual const Layout* positions() const { return nullptr; }

  /// Whether it is a deferred array, or a move or transfer of one.
  [[nodiscard]] virtual bool awaits_source() const { return false; }

  /// As source(), but a deferred array opens one.
  [[nodiscard]] virtual std::shared_ptr<Source> open_source() const { return source(); }

  /// Boxes that hold all that this box, or any part of it, asks of the operands. By default, the
  /// same box of each.
  [[nodiscard]] virtual std::vector<Need> needs(const Box& box) const;

  /// What boxes of this size ask for on average, wherever they lie. By default, needs().
  [[nodiscard]] virtual std::vector<Need> typical_needs(const Box& box) const { return needs(box); }

  /// What a box costs apart from its needs. By default, a buffer and a copy.
  [[nodiscard]] virtual Cost cost(const Box& box) const;

  /// From the operands' grains. By default, the coarsest of those of this rank.
  [[nodiscard]] virtual Grain grain(std::span<const Grain> operands) const;

  /// Whether a tile cannot make its part of `region` along the way, so that it must be kept.
  [[nodiscard]] virtual bool needs_own_pass(const Box& region, const BlockLimits& limits) const;

  /// Independent nodes with the same key, unless it is empty, can be lowered together.
  [[nodiscard]] virtual std::string pass_key(const Box& region) const;

  /// Adds the passes that make `region` of each of `alike`, of which it is the first, and returns
  /// the nodes that read those parts back. By default it returns none, and is copied to a store.
  [[nodiscard]] virtual std::vector<NodePtr> lower(std::span<const NodePtr> alike,
                                                   const Box& region, Lowering& lowering) const;

  /// For a node that needs its own pass: one that writes all of it straight to `sink`, if it can.
  [[nodiscard]] virtual std::optional<PassRequest> pass_into(const std::shared_ptr<Sink>& sink,
                                                             const BlockLimits& limits) const;

  /// The box's elements, with any strides, valid until the workspace's scope ends.
  [[nodiscard]] virtual ConstBlock produce(Workspace& space, const Box& box) const;

  /// Writes the box's elements to `to`, which has any distinct strides.
  virtual void fill(Workspace& space, const Box& box, const Block& to) const;

 protected:
  // A kind of node that calls none of these from its constructor runs on the host. One that does
  // touches its blocks through the workspace's processor alone.
  void place_on(Device device) { device_ = site_ = device; }

  /// Runs on its device, unless there is an `obstacle` to `operation` on elements of `dtype`.
  void follow_operands(std::string_view operation = "", Dtype dtype = {},
                       std::string_view obstacle = "");

  /// The same, for an `operation` that adds and multiplies in the node's dtype.
  void follow_operands_if_exact(std::string_view operation);

  [[nodiscard]] std::int64_t bytes_of(const Box& box) const {
    return product(box.count) * width_of(dtype_);
  }

 private:
  Dtype dtype_;
  Dims shape_;
  std::vector<NodePtr> operands_;
  int depth_ = 1;
  Device device_;
  Device site_;
  std::string declined_;
};

}  // namespace nxa
