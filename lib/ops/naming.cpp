// The operations that change only what is known of an array.
#include <algorithm>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "nxa/ops.hpp"
#include "ops/state.hpp"

namespace nxa {

Expr bare(const Expr& a) {
  return ops::labels_of(a) || ops::meaning_of(a) ? ops::with_notes(a, {}) : ops::strong(a);
}

Expr name_axes(const Expr& a, const std::vector<std::string>& names) {
  if (std::ssize(names) != a.rank()) {
    fail("axes: got {} names, but shape {} needs {}", names.size(), a.shape(), a.rank());
  }
  ops::Labels labels = ops::copy_of_labels(a);
  for (int axis = 0; axis < a.rank(); ++axis) {
    const std::string& name = names[axis];
    if (name == labels.axes[axis].name) continue;
    if (name.find('/') != name.npos) fail("an axis cannot be named '{}'", name);
    if (std::ranges::count(names, name) > 1) fail("two axes would be named '{}'", name);
    for (ops::Coordinate& coordinate : labels.coordinates) {
      if (coordinate.axes == ops::AxisMap{axis} &&
          last_part(coordinate.path) == labels.axes[axis].name) {
        coordinate.path = join_names(parent_name(coordinate.path), name);
      }
    }
    ops::rename_axis(labels, axis, name);
  }
  return ops::with_labels(a, std::move(labels));
}

Expr rename(const Expr& a, const std::map<std::string, std::string>& names) {
  std::vector<std::string> axes = a.axis_names();
  for (const auto& [from, to] : names) {
    if (std::ranges::count(axes, from) > 0) continue;
    fail("rename: there is no axis '{}', only ({})", from, fmt::join(axes, ", "));
  }
  for (std::string& name : axes) {
    if (names.contains(name)) name = names.at(name);
  }
  return name_axes(a, axes);
}

}  // namespace nxa
