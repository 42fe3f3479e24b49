#include "ops/reduced_axes.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "array/axes.hpp"
#include "attributes/attributes.hpp"
#include "ops/arguments.hpp"
#include "ops/group_sizes.hpp"

namespace nxa::ops {
namespace {

/// CF's word for a reduction; "" if it has none.
std::string_view cell_method_of(std::string_view operation) {
  constexpr std::pair<std::string_view, std::string_view> methods[] = {
      {"sum", "sum"},     {"mean", "mean"},    {"median", "median"},         {"max", "maximum"},
      {"min", "minimum"}, {"var", "variance"}, {"std", "standard_deviation"}};
  const auto* found = std::ranges::find(methods, operation, [](auto& each) { return each.first; });
  return found != std::end(methods) ? found->second : "";
}

}  // namespace

void refuse_sum_options(std::string_view operation, const ReduceOptions& options) {
  if (options.ddof != 0) fail("{}: takes no ddof", operation);
  if (options.weights) fail("{}: takes no weights", operation);
}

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

Expr ReducedAxes::reduce(const Expr& values, const PlainReduction& reduction) const {
  return reduce_by_size(bare(values), whole_, grouped(), reduction);
}

Expr ReducedAxes::per_element(const Expr& compact) const {
  Expr values = unsqueeze(compact, whole_);
  for (const auto& [axis, grouping] : grouped()) {
    values = take(values, group_numbers(grouping), axis);
  }
  return values;
}

Expr ReducedAxes::spread(const Expr& compact) const {
  if (keepdims_) return per_element(compact);
  if (!groups_.has_rest) return compact;
  const Expr values = unsqueeze(compact, whole_);
  Box labelled = whole_box(values.shape());
  --labelled.count[grouped()[0].axis];
  return squeeze(moved(values, Slice{labelled.start, labelled.count, labelled.step}), whole_);
}

LabelsPtr ReducedAxes::labels(int rank) const {
  LabelsPtr labels = keepdims_ ? labels_of(operand_) : groups_.labels;
  if (keepdims_) {
    for (const std::int64_t axis : whole_) labels = selected(labels, int(axis));
  }
  AxisMap from = kept(other_axes(operand_.rank(), keepdims_ ? Dims() : whole_));
  from.resize(rank);
  return rearranged(labels, from);
}

MeaningPtr ReducedAxes::with_cell_method(const MeaningPtr& meaning) const {
  constexpr std::string_view key = "cell_methods";
  if (!meaning || !meaning->attributes || all_.empty()) return meaning;
  const std::string earlier = text_of(*meaning->attributes, key);
  if (earlier.empty()) return meaning;

  const std::vector<std::string> names = operand_.axis_names();
  const std::string_view method = cell_method_of(operation_);
  const auto has_name = [&](std::int64_t axis) { return !names[axis].empty(); };
  Attributes attributes = *meaning->attributes;
  if (method.empty() || !std::ranges::all_of(all_, has_name)) {
    remove_attribute(attributes, key);
  } else {
    std::string added;
    for (const std::int64_t axis : all_) added += names[axis] + ": ";
    added += method;
    // A mean of means is a mean, but a variance of variances is not.
    const bool repeats = (" " + earlier).ends_with(" " + added);
    if (repeats && operation_ != "var" && operation_ != "std") return meaning;
    set_attribute(attributes, {std::string(key), earlier + " " + added});
  }
  auto result = std::make_shared<Meaning>(*meaning);
  result->attributes = std::make_shared<const Attributes>(std::move(attributes));
  return result;
}

Expr ReducedAxes::result(const Expr& compact, MeaningPtr meaning) const {
  meaning = with_cell_method(meaning);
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
  return computed(operation_, node_of(values), {labels(values.rank()), std::move(meaning)});
}

}  // namespace nxa::ops
