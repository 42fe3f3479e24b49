// The lazy graph's few kinds of node. They compute nothing until executed, and take operands that
// already fit: promotion, broadcasting and the language's messages belong to lib/ops.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/source.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/index.hpp"
#include "kernels/reduce.hpp"
#include "kernels/step.hpp"
#include "nxa/array.hpp"
#include "nxa/message.hpp"

namespace nxa {

class Node;
class StoredMask;
struct GroupedAxis;
struct Ordering;
struct Quantiles;
using NodePtr = std::shared_ptr<const Node>;

namespace graph {

/// The longest chain of nodes. Building a longer one throws Error.
inline constexpr int max_depth = 10'000;

[[nodiscard]] Dtype dtype_of(const NodePtr& node);
[[nodiscard]] const Dims& shape_of(const NodePtr& node);

[[nodiscard]] NodePtr load(std::shared_ptr<Source> source);

/// The elements at `positions` of the source.
[[nodiscard]] NodePtr load(const std::shared_ptr<FlatSource>& source, const Layout& positions);

/// An array that is opened only while a plan reads it, so that a graph can name more arrays than
/// may be open at once. `open` gives a source of that dtype and shape; it is called from one thread
/// at a time, and again only if it gave no pipe and that source has been finished and released.
[[nodiscard]] NodePtr deferred(Dtype dtype, const Dims& shape,
                               std::function<std::shared_ptr<Source>()> open);

/// The array is claimed and read when the graph is executed.
[[nodiscard]] NodePtr load(const Array& array);

/// As load, for an array that never changes: equal small ones are shared.
[[nodiscard]] NodePtr constant(const Array& array);

/// Each element's number in C order, as int64.
[[nodiscard]] NodePtr iota(const Dims& shape);

/// Any move, whether or not strides can express it. Throws as shape_after.
[[nodiscard]] NodePtr move(const NodePtr& operand, const Move& move);

[[nodiscard]] inline NodePtr slice(const NodePtr& operand, const Box& box) {
  return move(operand, Slice{box.start, box.count, box.step});
}

/// An array of `shape` of which only the elements in `region` exist: those of `part`.
[[nodiscard]] NodePtr region(const Dims& shape, const Box& region, const NodePtr& part);

/// Throws as shape_after_bitcast.
[[nodiscard]] NodePtr bitcast(const NodePtr& operand, Dtype dtype);

/// The operands have one shape, and dtypes for which there is a kernel.
[[nodiscard]] NodePtr map(MapOp op, std::vector<NodePtr> operands);

/// `label`, such as "cast(float16)", starts the warning or error if range is lost. Without a label
/// there is neither: that is how 16-bit arithmetic rounds its results.
[[nodiscard]] NodePtr cast(const NodePtr& operand, Dtype dtype, Overflow overflow = Overflow::warn,
                           std::string label = "");

/// Several maps and casts as one node.
[[nodiscard]] NodePtr chain(const std::vector<NodePtr>& operands, std::vector<Step> steps);

/// The booleans of `failed`, which are all false: evaluating a true one throws `failure`.
[[nodiscard]] NodePtr guard(const NodePtr& failed, Message failure);

/// Turns `count` contiguous elements into as many results, on any thread.
using HostFunction =
    std::function<void(const std::byte* values, std::byte* results, std::int64_t count)>;

/// An elementwise step that has no kernel. Functions of one `name` give the same results.
[[nodiscard]] NodePtr apply(const NodePtr& operand, Dtype dtype, std::string name,
                            HostFunction function);

/// Reduces and removes `axes`, which increase and may be none. The `arg` reductions number the
/// reduced elements in C order. A reduction without an empty result has elements to reduce.
[[nodiscard]] NodePtr reduce(const NodePtr& operand, const Reduction& reduction, const Dims& axes);

/// As reduce, but each of the `grouped` axes, which are others, stays with one index for each
/// group. There is at least one, and only the first may have a table. Not for the `arg` reductions.
[[nodiscard]] NodePtr reduce_groups(const NodePtr& operand, const Reduction& reduction,
                                    const Dims& axes, const std::vector<GroupedAxis>& grouped);

/// The running ReduceOp::sum or ReduceOp::prod along `axis`.
[[nodiscard]] NodePtr scan(const NodePtr& operand, ReduceOp op, int axis);

/// The first `count` of each row along `axis` once that is sorted. The operand has an ordered
/// dtype.
[[nodiscard]] NodePtr sort(const NodePtr& operand, int axis, std::int64_t count,
                           const Ordering& ordering);

/// Removes `axes`, which increase and hold elements, and appends one for the quantiles.
[[nodiscard]] NodePtr quantiles(const NodePtr& operand, const Quantiles& quantiles,
                                const Dims& axes);

/// As search_sorted. `sorted` has rank 1, and the result the shape of `values`.
[[nodiscard]] NodePtr search(const NodePtr& sorted, const NodePtr& values, bool after_equals);

/// How often each number below `bins` is among `numbers`, which are int64 and not empty. Others are
/// left out. Each task holds all the bins.
[[nodiscard]] NodePtr bin_counts(const NodePtr& numbers, std::int64_t bins);

/// The operand's slices along `axis` where the mask is true.
[[nodiscard]] NodePtr compress(const NodePtr& operand, int axis,
                               std::shared_ptr<const StoredMask> mask);

/// The indices at which it is true.
[[nodiscard]] NodePtr true_indices(std::shared_ptr<const StoredMask> mask);

/// Lays each of `pieces`, which have one dtype, at its place, later ones over earlier ones. The
/// places have the pieces' shapes, may be empty, and together cover `shape`.
[[nodiscard]] NodePtr assemble(const Dims& shape, const std::vector<NodePtr>& pieces,
                               std::vector<Box> places);

/// The operand's elements at `indices` along an axis that is not empty. The indices are int64 or
/// uint64, and either of rank 1, serving whole slices, or of the operand's other extents.
[[nodiscard]] NodePtr gather(const NodePtr& operand, const NodePtr& indices,
                             const IndexedAxis& along);

/// The operand with `updates` at `indices`, both of which have its other extents.
[[nodiscard]] NodePtr scatter(const NodePtr& operand, const NodePtr& indices,
                              const NodePtr& updates, ScatterOp op, const IndexedAxis& along);

/// Index `w` of the window axis and index `o` of the offset axis, which is an earlier one, fall at
/// `w * step + o * dilation - before` of an axis of `extent`.
struct Folding {
  int offset_axis, window_axis;
  std::int64_t extent, step, dilation, before;
};

/// Adds up what falls together, in a compute dtype. The new axis takes the window axis's place.
[[nodiscard]] NodePtr fold(const NodePtr& operand, const Folding& how);

/// The products of [batch..., m, k] and [batch..., k, n], which have one rank and compute dtype and
/// are not empty. An operand's batch axis may have extent 1, and then broadcasts.
[[nodiscard]] NodePtr matmul(const NodePtr& a, const NodePtr& b);

}  // namespace graph
}  // namespace nxa
