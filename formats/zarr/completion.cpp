#include "formats/zarr/completion.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "formats/format/ome.hpp"
#include "formats/zarr/attributes.hpp"
#include "formats/zarr/ome_versions.hpp"

namespace nxa::zarr {
namespace {

/// Those versions do not tell the levels' scales, which 0.5 requires.
bool is_too_old(const OmeImage& image) {
  return image.version == "0.1" || image.version == "0.2" || image.version == "0.3";
}

/// xarray refuses a whole group for one axis without a name. Axes that share one must be of one
/// extent, and of different arrays.
void name_unnamed_axes(ArraySpec& array) {
  array.axis_names.resize(array.shape.size());
  for (int axis = 0; axis < array.shape.size(); ++axis) {
    if (!array.axis_names[axis].empty()) continue;
    std::string name = fmt::format("phony_dim_{}", array.shape[axis]);
    for (int copy = 2; std::ranges::count(array.axis_names, name) > 0; ++copy) {
      name = fmt::format("phony_dim_{}_{}", array.shape[axis], copy);
    }
    array.axis_names[axis] = name;
  }
}

}  // namespace

Completion::Completion(const Outline& outline, Version version, Losses& losses)
    : version_(version), names_axes_(std::ranges::any_of(outline.arrays, has_axis_names)) {
  for (const GroupSpec& spec : outline.groups) {
    const OmeImage image = ome_image(spec.group.attributes);
    if (version == Version::v3 && is_too_old(image)) {
      losses.lose(fmt::format("the OME metadata{} (of version {}, and only 0.4 can be upgraded)",
                              spec.input_name.empty() ? "" : " of '" + spec.input_name + "'",
                              image.version));
    }
    for (const auto& [level, axes] : image.levels) {
      ome_axes_[join_names(spec.group.name, level)] = axes;
    }
  }
}

void Completion::complete(GroupInfo& group) const {
  if (ome_axes_.empty()) return;
  if (is_too_old(ome_image(group.attributes))) {
    if (version_ == Version::v2) return;
    remove_ome_image(group.attributes);
  }
  upgrade_ome(group.attributes, group.name);  // That also parses what HDF5 has held as text.
  if (version_ == Version::v2) downgrade_ome(group.attributes);
}

void Completion::complete(ArraySpec& array) const {
  const auto level = ome_axes_.find(array.name);
  if (level != ome_axes_.end() && std::ssize(level->second) == array.shape.size()) {
    array.axis_names = level->second;
  } else if ((names_axes_ && !array.name.empty() && !array.has_input_form) ||
             (version_ == Version::v2 && has_axis_names(array))) {  // That has all names, or none.
    name_unnamed_axes(array);
  }
}

}  // namespace nxa::zarr
