#include "ops/reduced_axes.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"
#include "ops/arguments.hpp"

namespace nxa::ops {

ReducedAxes::ReducedAxes(std::string_view operation, const Expr& a, const ReduceOptions& options)
    : operation_(operation),
      operand_(a),
      keepdims_(options.keepdims),
      all_(options.axes ? checked_axes(operation, *options.axes, a.shape()) : all_axes(a.rank())) {
  std::ranges::sort(all_);
  groups_ = groups_of(operation, a, all_, options);
  for (const std::int64_t axis : all_) {
    if (std::ranges::count(grouped(), axis, &GroupedAxis::axis) == 0) whole_.push_back(axis);
  }
}

Expr ReducedAxes::reduce(const Expr& values, const Reduction& reduction) const {
  const NodePtr node = node_of(values);
  return computed(operation_, grouped().empty()
                                  ? graph::reduce(node, reduction, whole_)
                                  : graph::reduce_groups(node, reduction, whole_, grouped()));
}

Expr ReducedAxes::spread(const Expr& compact) const {
  if (!keepdims_ && !groups_.has_rest) return compact;
  Expr values = unsqueeze(compact, whole_);
  if (keepdims_) {
    for (const auto& [axis, grouping] : grouped()) {
      values = take(values, group_numbers(grouping), axis);
    }
    return values;
  }
  Box labelled = whole_box(values.shape());
  --labelled.count[grouped()[0].axis];
  return squeeze(moved(values, Slice{labelled.start, labelled.count, labelled.step}), whole_);
}

LabelsPtr ReducedAxes::labels() const {
  if (!keepdims_) return rearranged(groups_.labels, kept(other_axes(operand_.rank(), whole_)));
  LabelsPtr labels = labels_of(operand_);
  for (const std::int64_t axis : whole_) labels = selected(labels, int(axis));
  return labels;
}

Expr ReducedAxes::result(const Expr& compact, MeaningPtr meaning) const {
  const Expr values = spread(compact);
  if (meaning && meaning->missing) meaning = with_missing(meaning, spread(*meaning->missing));
  if (keepdims_ && groups_.has_rest) {
    const auto& [axis, grouping] = grouped()[0];
    const Expr in_rest = group_numbers(grouping) == grouping.group_count() - 1;
    const Expr unlabelled =
        broadcast(unsqueeze(in_rest, other_axes(values.rank(), {axis})), values.shape());
    auto masked = std::make_shared<Meaning>(meaning ? *meaning : Meaning());
    masked->masked = true;
    masked->missing = masked->missing ? logical_or(*masked->missing, unlabelled) : unlabelled;
    meaning = std::move(masked);
  }
  return computed(operation_, node_of(values), {labels(), std::move(meaning)});
}

}  // namespace nxa::ops
