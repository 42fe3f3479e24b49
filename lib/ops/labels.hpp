// The names and coordinates of an expression's axes, and the rules by which operations pass them
// on: an axis is kept, selected from, removed or new.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nxa/expr.hpp"
#include "nxa/move.hpp"

namespace nxa::ops {

struct Axis {
  std::string name;        ///< "" is none.
  bool unlimited = false;  ///< Whether a file may grow along it.
  bool reindexed = false;  ///< Whether its indices are no longer those that it was read with.
  bool respaced = false;   ///< Whether its step has changed too, which a crop or a flip keeps.
  bool renamed = false;    ///< Whether it was read under another name.
  std::vector<std::string> scales;  ///< The full names of coordinates that are not named like it.
};

/// For each axis of one array, the axis of another that it is, if any.
using AxisMap = std::vector<std::optional<int>>;

struct Coordinate {
  enum class Role { axis, auxiliary, grid_mapping, bounds };

  std::string path;  ///< Its full name in its file.
  Expr values;       ///< Has no coordinates itself.
  AxisMap axes;      ///< Into the axes that it labels. That of a cell's corners is its own.
  Role role = Role::axis;
  std::uint64_t input = 0;  ///< The same for all that come from one opening of a file.

  /// Whether it labels no axis, but all of the array.
  [[nodiscard]] bool is_scalar() const {
    return std::ranges::none_of(axes, &std::optional<int>::has_value);
  }
};

struct Labels {
  std::vector<Axis> axes;
  std::vector<Coordinate> coordinates;
};

/// Null stands for unnamed axes without coordinates.
using LabelsPtr = std::shared_ptr<const Labels>;

[[nodiscard]] const LabelsPtr& labels_of(const Expr& expr);

/// With an Axis for each axis, even if it has no labels.
[[nodiscard]] Labels copy_of_labels(const Expr& expr);

[[nodiscard]] Expr with_labels(const Expr& expr, Labels labels);

enum class Removal {
  drops,  ///< The coordinates along a removed axis go.
  pins,   ///< It has one index, whose labels stay as coordinates without that axis.
};

/// Result axis `k` is axis `from[k]`, or else new. The other axes are removed.
[[nodiscard]] LabelsPtr rearranged(const LabelsPtr& labels, const AxisMap& from,
                                   Removal removal = Removal::drops);

/// Does to a coordinate, along its own `axis`, what was done to the values.
using Select = std::function<Expr(const Expr& coordinate, int axis)>;

/// Without `select`, the axis keeps only its name.
[[nodiscard]] LabelsPtr selected(const LabelsPtr& labels, int axis, const Select& select = {});

/// `axes` give way to new ones.
[[nodiscard]] LabelsPtr renewed(const LabelsPtr& labels, const Dims& axes);

[[nodiscard]] LabelsPtr labels_after(const LabelsPtr& labels, const Dims& shape, const Move& move);

/// For Coordinate::input: a number that no other has.
[[nodiscard]] std::uint64_t new_input_number();

/// Lists the `names` that there are.
[[noreturn]] void fail_without_axis(std::string_view name, const std::vector<std::string>& names);

/// Where `axis` is among `axes`.
[[nodiscard]] std::optional<int> place_of(const AxisMap& axes, int axis);

/// Gives an axis a new name, also in the coordinates along it.
void rename_axis(Labels& labels, int axis, const std::string& name);

/// The AxisMap of `axes`.
[[nodiscard]] inline AxisMap kept(const Dims& axes) { return {axes.begin(), axes.end()}; }

}  // namespace nxa::ops
