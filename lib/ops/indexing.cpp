// The operations that take an array of indices.
#include <functional>

#include "array/axes.hpp"
#include "nxa/ops.hpp"
#include "ops/arguments.hpp"
#include "ops/map.hpp"
#include "ops/promote.hpp"

namespace nxa {
namespace {

using ops::fail_in;

IndexedAxis indexed_axis(std::string_view name, const Expr& a, std::int64_t axis) {
  const int along = ops::checked_axis(name, axis, a.shape());
  return {name, along, a.shape()[along]};
}

/// As int64 or uint64. Constants are checked at once, and other indices when they are used.
NodePtr index_node(const Expr& indices, const IndexedAxis& along) {
  const ops::Literal* literal = ops::literal_of(indices);
  if (kind_of(indices.dtype()) != Kind::integer && (literal == nullptr || indices.size() > 0)) {
    const bool mask = kind_of(indices.dtype()) == Kind::boolean;
    fail_in("indices", "{}: indices must be integers, not {}; {}", along.operation, indices.dtype(),
            mask ? "to choose by a mask, write x[mask]" : "cast them first");
  }
  if (literal != nullptr) {
    for (const ops::Number& number : literal->numbers) {
      const ops::Integer index = ops::integer_of(number);
      if (index >= -along.extent && index < along.extent) continue;
      throw ops::ArgumentError("indices", along.out_of_range(fmt::to_string(index)));
    }
  }
  if (along.extent == 0 && indices.size() > 0) {
    fail("{}: axis {} is empty, so no index is in range", along.operation, along.axis);
  }
  const NodePtr node = node_of(indices);
  return indices.dtype() == Dtype::uint64 ? node : graph::cast(node, Dtype::int64);
}

/// The part of `a` that `indices` stand beside: all of the axis, and the start of the others.
Box part_beside(const Expr& a, const Expr& indices, const IndexedAxis& along) {
  if (indices.rank() != a.rank()) {
    fail_in("indices", "{}: indices of shape {} need as many axes as shape {}{}", along.operation,
            indices.shape(), a.shape(), along.operation == "gather" ? "; or use take" : "");
  }
  Box part = whole_box(indices.shape());
  part.count[along.axis] = along.extent;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (part.count[axis] <= a.shape()[axis]) continue;
    fail_in("indices", "{}: indices of shape {} are longer than shape {} on axis {}",
            along.operation, indices.shape(), a.shape(), axis);
  }
  return part;
}

ops::LabelsPtr taken_labels(const Expr& a, const Expr& indices, int axis) {
  if (!ops::labels_of(a)) return nullptr;
  ops::AxisMap from = ops::kept(other_axes(a.rank(), {axis}));
  from.insert(from.begin() + axis, indices.rank(), std::nullopt);
  if (indices.rank() > 1) return ops::rearranged(ops::labels_of(a), from);

  const auto select = [&](const Expr& coordinate, int own) {
    return take(coordinate, flatten(indices), own);
  };
  if (indices.rank() == 1) from[axis] = axis;
  return ops::rearranged(ops::selected(ops::labels_of(a), axis, select), from, ops::Removal::pins);
}

/// What a missing index takes is missing too. `spread` gives a mask of the indices the result's
/// shape.
ops::MeaningPtr taken_meaning(const Expr& a, const Expr& indices,
                              const std::function<Expr(const Expr&)>& same_way,
                              const std::function<Expr(const Expr&)>& spread) {
  ops::MeaningPtr meaning = ops::moved_meaning(a, ops::Effect::selects, same_way);
  const std::optional<Expr> gaps = ops::missing_of(indices);
  if (!gaps || is_text(a)) return meaning;
  auto masked = std::make_shared<ops::Meaning>(meaning ? *meaning : ops::Meaning());
  masked->masked = true;
  masked->packed.reset();
  masked->missing = masked->missing ? logical_or(*masked->missing, spread(*gaps)) : spread(*gaps);
  return masked;
}

/// The dtype in which a scatter adds values of `dtype`.
Dtype adding_dtype(Dtype dtype) {
  return kind_of(dtype) == Kind::boolean ? Dtype::int64 : ops::compute_dtype(dtype);
}

}  // namespace

Expr take(const Expr& a, const Expr& indices, std::int64_t axis) {
  const IndexedAxis along = indexed_axis("take", a, axis);
  const NodePtr list = graph::move(index_node(indices, along), Reshape{{indices.size()}});
  Dims shape = a.shape();
  shape.erase(along.axis);
  for (int k = 0; k < indices.rank(); ++k) shape.insert(along.axis + k, indices.shape()[k]);
  const auto same_way = [&](const Expr& other) { return take(other, bare(indices), axis); };
  const auto spread = [&](const Expr& gaps) {
    Dims within = indices.shape();
    for (int later = along.axis + 1; later < a.rank(); ++later) within.push_back(1);
    return broadcast(reshape(gaps, within), shape);
  };
  return ops::computed(
      "take", graph::move(graph::gather(node_of(a), list, along), Reshape{shape}),
      {taken_labels(a, indices, along.axis), taken_meaning(a, indices, same_way, spread)});
}

Expr gather(const Expr& a, const Expr& indices, std::int64_t axis) {
  const IndexedAxis along = indexed_axis("gather", a, axis);
  const Box box = part_beside(a, indices, along);
  const Expr part = ops::moved(a, Slice{box.start, box.count, box.step});
  const auto same_way = [&](const Expr& other) { return gather(other, bare(indices), axis); };
  return ops::computed("gather", graph::gather(node_of(part), index_node(indices, along), along),
                       {ops::renewed(ops::labels_of(part), {along.axis}),
                        taken_meaning(a, indices, same_way, std::identity())});
}

Expr scatter(const Expr& a, const Expr& indices, const Expr& updates,
             const ScatterOptions& options) {
  const IndexedAxis along = indexed_axis("scatter", a, options.axis);
  const Box part = part_beside(a, indices, along);
  const Dtype working = options.add ? adding_dtype(a.dtype()) : a.dtype();
  const NodePtr values = ops::stored_as("scatter", updates, a.dtype(), indices.shape());
  NodePtr node = graph::scatter(ops::quietly_cast(graph::slice(node_of(a), part), working),
                                index_node(indices, along), ops::quietly_cast(values, working),
                                options.add ? ScatterOp::add : ScatterOp::set, along);
  if (ops::is_storage_float(a.dtype())) {
    // These may have no infinity by which a sum that is too large would show.
    node = graph::cast(node, a.dtype(), Overflow::error, "scatter(mode=add)");
  }
  node = ops::quietly_cast(node, a.dtype());
  if (part.count != a.shape()) {
    node = graph::assemble(a.shape(), {node_of(a), node}, {whole_box(a.shape()), part});
  }
  const auto same_way = [&](const std::vector<Expr>& others) {
    return scatter(others[0], indices, others[1], options);
  };
  return ops::computed(
      "scatter", node,
      {ops::labels_of(a), options.add
                              ? ops::derived_meaning(std::array{a, updates}, ops::Effect::adds)
                              : ops::assembled_meaning(std::array{a, updates}, same_way)});
}

}  // namespace nxa
