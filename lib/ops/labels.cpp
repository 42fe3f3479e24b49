#include "ops/labels.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "array/axes.hpp"
#include "base/names.hpp"
#include "nxa/ops.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace ops {
namespace {

LabelsPtr shared(Labels labels) { return std::make_shared<const Labels>(std::move(labels)); }

/// Puts a coordinate's axes in the order of those that it labels, and then its own.
void put_in_order(Coordinate& coordinate) {
  Dims order = all_axes(coordinate.values.rank());
  std::ranges::stable_sort(
      order, {}, [&](std::int64_t own) { return coordinate.axes[own].value_or(max_rank); });
  if (order == all_axes(order.size())) return;
  coordinate.values = permute(coordinate.values, order);
  AxisMap axes;
  for (const std::int64_t own : order) axes.push_back(coordinate.axes[own]);
  coordinate.axes = std::move(axes);
}

std::optional<Coordinate> follow(const Coordinate& coordinate, const AxisMap& from,
                                 Removal removal) {
  Coordinate result = coordinate;
  result.axes.clear();
  Dims pinned;
  for (int own = 0; own < std::ssize(coordinate.axes); ++own) {
    const std::optional<int> axis = coordinate.axes[own];
    const std::optional<int> place = axis ? place_of(from, *axis) : std::nullopt;
    if (place || !axis) {
      result.axes.push_back(place);
    } else if (removal == Removal::pins) {
      pinned.push_back(own);
    } else {
      return std::nullopt;
    }
  }
  if (!pinned.empty()) result.values = squeeze(result.values, pinned);
  if (!std::ranges::is_sorted(from)) put_in_order(result);
  return result;
}

LabelsPtr sliced(const LabelsPtr& labels, int axis, std::int64_t start, std::int64_t count,
                 std::int64_t step) {
  if (!labels) return nullptr;
  Labels result = *selected(labels, axis, [&](const Expr& coordinate, int own) {
    const int rank = coordinate.rank();
    Slice slice{Dims::filled(rank, 0), coordinate.shape(), Dims::filled(rank, 1)};
    slice.start[own] = start;
    slice.count[own] = count;
    slice.step[own] = step;
    return moved(coordinate, slice);
  });
  result.axes[axis].respaced = labels->axes[axis].respaced || std::abs(step) != 1;
  return shared(std::move(result));
}

struct AfterMove {
  LabelsPtr labels;
  const Dims& shape;

  /// An axis stays if it has the same extent, after as many elements.
  LabelsPtr operator()(const Reshape& move) const {
    AxisMap from;
    int axis = 0;
    std::int64_t before = 1;
    std::int64_t before_new = 1;
    for (const std::int64_t extent : move.shape) {
      const auto is_passed = [&] {
        return before < before_new || (shape[axis] == 1 && extent != 1);
      };
      while (axis < shape.size() && is_passed()) before *= shape[axis++];
      const bool stays = axis < shape.size() && before == before_new && shape[axis] == extent;
      from.push_back(stays ? std::optional(axis) : std::nullopt);
      if (stays) before *= shape[axis++];
      before_new *= extent;
    }
    return rearranged(labels, from);
  }

  LabelsPtr operator()(const Broadcast& move) const {
    AxisMap from(move.shape.size());
    const int added = move.shape.size() - shape.size();
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == move.shape[added + axis]) from[added + axis] = axis;
    }
    return rearranged(labels, from);
  }

  LabelsPtr operator()(const Permute& move) const { return rearranged(labels, kept(move.axes)); }

  LabelsPtr operator()(const Slice& move) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (move.count[axis] == shape[axis] && (move.step[axis] == 1 || shape[axis] <= 1)) continue;
      labels = sliced(labels, axis, move.start[axis], move.count[axis], move.step[axis]);
    }
    return labels;
  }

  /// A window has the label of its middle element.
  LabelsPtr operator()(const Window& move) {
    const Dims after = shape_after(shape, move);
    for (int k = 0; k < move.axes.size(); ++k) {
      const auto axis = static_cast<int>(move.axes[k]);
      const std::int64_t middle = after[axis] > 0 ? (move.size[k] - 1) / 2 * move.dilation[k] : 0;
      labels = sliced(labels, axis, middle, after[axis], after[axis] > 1 ? move.step[k] : 1);
    }
    AxisMap from = kept(all_axes(shape.size()));
    from.resize(after.size());
    return rearranged(labels, from);
  }
};

}  // namespace

const LabelsPtr& labels_of(const Expr& expr) { return expr.state().notes.labels; }

Labels copy_of_labels(const Expr& expr) {
  return labels_of(expr) ? *labels_of(expr) : Labels{std::vector<Axis>(expr.rank())};
}

Expr with_labels(const Expr& expr, Labels labels) {
  return with_notes(expr, {shared(std::move(labels)), meaning_of(expr)});
}

LabelsPtr rearranged(const LabelsPtr& labels, const AxisMap& from, Removal removal) {
  if (!labels) return nullptr;
  Labels result;
  for (const std::optional<int> axis : from) {
    result.axes.push_back(axis ? labels->axes[*axis] : Axis{.reindexed = true, .respaced = true});
  }
  for (const Coordinate& coordinate : labels->coordinates) {
    if (auto followed = follow(coordinate, from, removal)) {
      result.coordinates.push_back(*std::move(followed));
    }
  }
  return shared(std::move(result));
}

LabelsPtr selected(const LabelsPtr& labels, int axis, const Select& select) {
  if (!labels) return nullptr;
  Labels result{labels->axes};
  result.axes[axis].reindexed = result.axes[axis].respaced = true;
  for (Coordinate coordinate : labels->coordinates) {
    if (const std::optional<int> own = place_of(coordinate.axes, axis)) {
      if (!select) continue;
      coordinate.values = select(coordinate.values, *own);
    }
    result.coordinates.push_back(std::move(coordinate));
  }
  return shared(std::move(result));
}

LabelsPtr renewed(const LabelsPtr& labels, const Dims& axes) {
  if (!labels) return nullptr;
  AxisMap from = kept(all_axes(int(labels->axes.size())));
  for (const std::int64_t axis : axes) from[axis].reset();
  return rearranged(labels, from);
}

LabelsPtr labels_after(const LabelsPtr& labels, const Dims& shape, const Move& move) {
  return labels ? std::visit(AfterMove{labels, shape}, move) : nullptr;
}

std::uint64_t new_input_number() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

std::optional<int> place_of(const AxisMap& axes, int axis) {
  const auto found = std::ranges::find(axes, axis);
  return found == axes.end() ? std::nullopt : std::optional(int(found - axes.begin()));
}

void rename_axis(Labels& labels, int axis, const std::string& name) {
  for (Coordinate& coordinate : labels.coordinates) {
    const std::optional<int> own = place_of(coordinate.axes, axis);
    if (!own) continue;
    Labels own_labels = copy_of_labels(coordinate.values);
    own_labels.axes[*own].name = name;
    coordinate.values = with_labels(coordinate.values, std::move(own_labels));
  }
  Axis& named = labels.axes[axis];
  named.renamed = named.renamed || (!named.name.empty() && named.name != name);
  named.name = name;
}

}  // namespace ops

std::vector<std::string> Expr::axis_names() const {
  std::vector<std::string> names(rank());
  if (const ops::LabelsPtr& labels = ops::labels_of(*this)) {
    std::ranges::transform(labels->axes, names.begin(), &ops::Axis::name);
  }
  return names;
}

std::map<std::string, Expr> Expr::coordinates() const {
  std::map<std::string, Expr> found;
  for (const ops::Coordinate& coordinate : ops::copy_of_labels(*this).coordinates) {
    found.emplace(last_part(coordinate.path), coordinate.values);
  }
  return found;
}

}  // namespace nxa
