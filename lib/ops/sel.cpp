// Selecting by label.
#include <algorithm>

#include "array/axes.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "nxa/ops.hpp"
#include "ops/label_index.hpp"
#include "ops/label_values.hpp"
#include "ops/state.hpp"
#include "ops/text_index.hpp"

namespace nxa {
namespace {

using ops::Hit;
using Hits = std::vector<Hit>;

using AnyIndex = std::variant<ops::LabelIndex, ops::TextIndex>;

AnyIndex index_along(const Expr& a, const std::string& name, Matching matching) {
  const auto axis = int(axis_named(a, name));
  std::optional<Expr> labels = ops::index_of(a, axis);
  if (!labels) labels = ops::names_along(a, axis);
  if (!labels)
    fail("sel: the axis '{0}' has no coordinate; select by position, as in x[{0}=0]", name);
  if (is_text(*labels)) return ops::TextIndex(name, *labels, matching);
  return ops::LabelIndex(name, *labels, matching);
}

template <class Labels>
Hits hits_in(const AnyIndex& index, const Labels& labels) {
  return std::visit([&](const auto& each) { return each.find(labels); }, index);
}

template <class Member>
Expr column_of(const Hits& hits, Member Hit::* member, Dtype dtype) {
  std::vector<Member> values(hits.size());
  std::ranges::transform(hits, values.begin(), member);
  return ops::computed("sel", graph::constant(array_of(dtype, {std::ssize(hits)}, values)));
}

/// A range is one slice, or two across the seam of a longitude. Those cost less than indices.
Expr taken(const Expr& a, int axis, const Hits& hits) {
  std::vector<Range> runs;
  for (const Hit& hit : hits) {
    if (runs.empty() || runs.back().stop != hit.index) runs.push_back({hit.index, hit.index});
    ++*runs.back().stop;
  }
  if (runs.empty() || runs.size() > 2)
    return take(a, column_of(hits, &Hit::index, Dtype::int64), axis);
  std::vector<Expr> parts;
  std::vector<Subscript> subscripts(axis + 1, Range{});
  for (const Range& run : runs) {
    subscripts[axis] = run;
    parts.push_back(subscript(a, subscripts));
  }
  return parts.size() == 1 ? parts[0] : cat(parts, axis);
}

/// Moves the longitudes along `axis`, with their bounds, to the turn in which they were asked for.
Expr relabelled(const Expr& a, int axis, const Hits& hits) {
  if (std::ranges::all_of(hits, [](const Hit& hit) { return hit.shift == 0; })) return a;
  const Expr index = *ops::index_of(a, axis);
  ops::Labels labels = ops::copy_of_labels(a);
  for (ops::Coordinate& each : labels.coordinates) {
    const bool are_bounds =
        each.role == ops::Coordinate::Role::bounds && each.axes == ops::AxisMap{axis, std::nullopt};
    if (node_of(each.values) != node_of(index) && !are_bounds) continue;
    const Dtype dtype =
        kind_of(each.values.dtype()) == Kind::floating ? each.values.dtype() : Dtype::int64;
    const Expr shifts = cast(column_of(hits, &Hit::shift, Dtype::float64), dtype);
    const Expr moved =
        cast(bare(each.values), dtype) + (are_bounds ? unsqueeze(shifts, {1}) : shifts);
    each.values = ops::with_meaning(
        ops::with_notes(moved, ops::notes_after(each.values, ops::Effect::represents)),
        [](ops::Meaning& meaning) { meaning.masked = false; });
  }
  return ops::with_labels(a, std::move(labels));
}

Expr along_one_axis(const Expr& a, const std::string& name, const Labelling& labelling,
                    Matching matching) {
  const auto axis = int(axis_named(a, name));
  const AnyIndex index = index_along(a, name, matching);
  Hits hits;
  bool removes_axis = false;
  if (const auto* label = std::get_if<Label>(&labelling)) {
    hits = hits_in(index, *label);
    removes_axis = !std::visit([&](const auto& each) { return each.is_period(*label); }, index);
  } else if (const auto* list = std::get_if<std::vector<Label>>(&labelling)) {
    for (const Label& each : *list)
      std::ranges::copy(hits_in(index, each), std::back_inserter(hits));
  } else if (const auto* range = std::get_if<LabelRange>(&labelling)) {
    hits = hits_in(index, *range);
  } else {
    hits = hits_in(index, std::get<Expr>(labelling));
    removes_axis = std::get<Expr>(labelling).rank() == 0;
  }
  const Expr result = relabelled(taken(a, axis, hits), axis, hits);
  return removes_axis ? squeeze(result, {axis}) : result;
}

/// Arrays of labels that have the same axes, and so name points together.
using Points = std::vector<std::pair<std::string, Expr>>;

/// `a` with the axes of the points as one, at the place of the first.
class PointSelection {
 public:
  PointSelection(const Expr& a, const Points& points, Matching matching)
      : a_(a), like_(points[0].second) {
    std::map<std::int64_t, Expr> by_axis;
    for (const auto& [name, labels] : points) {
      const Hits hits = hits_in(index_along(a, name, matching), labels);
      by_axis.emplace(axis_named(a, name),
                      reshape(column_of(hits, &Hit::index, Dtype::int64), like_.shape()));
    }
    for (const auto& [axis, indices] : by_axis) axes_.push_back(axis);
    indices_ = std::move(by_axis);
  }

  [[nodiscard]] Expr result() const {
    const Dims others = other_axes(a_.rank(), axes_);
    ops::AxisMap from = ops::kept(others);
    from.insert(from.begin() + axes_[0], like_.rank(), std::nullopt);
    ops::Labels labels = *ops::rearranged(ops::labels_of(a_), from);

    ops::AxisMap own;
    for (int k = 0; k < like_.rank(); ++k) {
      own.emplace_back(int(axes_[0]) + k);
      labels.axes[*own[k]] = ops::copy_of_labels(like_).axes[k];
      labels.axes[*own[k]].reindexed = labels.axes[*own[k]].respaced = true;
    }
    add_coordinates(labels, own);
    return ops::with_labels(values(), std::move(labels));
  }

 private:
  [[nodiscard]] Expr values() const {
    Dims order = other_axes(a_.rank(), axes_);
    Dims shape = pick(a_.shape(), order);
    shape.insert(int(axes_[0]), product(pick(a_.shape(), axes_)));
    Expr numbers = 0;
    for (int k = 0; k < axes_.size(); ++k) {
      order.insert(int(axes_[0]) + k, axes_[k]);
      numbers = numbers * a_.shape()[axes_[k]] + indices_.at(axes_[k]);
    }
    return take(reshape(permute(a_, order), shape), numbers, axes_[0]);
  }

  /// The labels that were found, and then those of the points themselves.
  void add_coordinates(ops::Labels& labels, const ops::AxisMap& own) const {
    std::vector<ops::Axis> own_axes;
    for (const std::optional<int> axis : own) own_axes.push_back(labels.axes[*axis]);
    for (ops::Coordinate each : ops::labels_of(a_)->coordinates) {
      if (each.axes.size() != 1 || !each.axes[0] || !indices_.contains(*each.axes[0])) continue;
      each.values = ops::with_labels(take(each.values, indices_.at(*each.axes[0])), {own_axes});
      each.axes = own;
      if (own_axes.size() != 1 || own_axes[0].name != last_part(each.path))
        each.role = ops::Coordinate::Role::auxiliary;
      labels.coordinates.push_back(std::move(each));
    }
    const auto known = std::make_shared<const ops::Labels>(labels);
    for (ops::Coordinate each : ops::copy_of_labels(like_).coordinates) {
      if (each.is_scalar() || each.role == ops::Coordinate::Role::bounds ||
          ops::find_coordinate(known, each) != nullptr)
        continue;
      for (std::optional<int>& axis : each.axes) axis = axis ? own[*axis] : axis;
      labels.coordinates.push_back(std::move(each));
    }
  }

  const Expr& a_;
  Expr like_;
  Dims axes_;  // Increasing.
  std::map<std::int64_t, Expr> indices_;
};

bool brings_own_axes(const std::string& axis, const Labelling& labelling) {
  const auto* array = std::get_if<Expr>(&labelling);
  if (array == nullptr || array->rank() == 0) return false;
  return array->rank() > 1 || (!array->axis_names()[0].empty() && array->axis_names()[0] != axis);
}

}  // namespace

Expr sel(const Expr& a, const std::map<std::string, Labelling>& labels, Matching matching) {
  Expr result = a;
  std::map<std::vector<std::string>, Points> points;
  for (const auto& [axis, labelling] : labels) {
    if (!brings_own_axes(axis, labelling)) {
      result = along_one_axis(result, axis, labelling, matching);
      continue;
    }
    const Expr& array = std::get<Expr>(labelling);
    Points& together = points[array.axis_names()];
    if (!together.empty() && together[0].second.shape() != array.shape()) {
      fail("sel: the labels for '{}' have shape {}, but those for '{}' have {}", axis,
           array.shape(), together[0].first, together[0].second.shape());
    }
    together.emplace_back(axis, array);
  }
  for (const auto& [names, together] : points) {
    result = PointSelection(result, together, matching).result();
    for (const std::string& name : names) {
      if (name.empty() || std::ranges::count(result.axis_names(), name) == 1) continue;
      fail("sel: the labels have an axis '{}', and so has the array; rename one", name);
    }
  }
  return result;
}

}  // namespace nxa
