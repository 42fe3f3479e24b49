// The OME-Zarr metadata of microscope images, which lies in a group's attributes in any format.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "attributes/attributes.hpp"
#include "attributes/json_value.hpp"

namespace nxa {

/// The names of each level's axes, by the level's path from its image's group. Versions before 0.3
/// name none.
using OmeLevels = std::map<std::string, std::vector<std::string>>;

struct OmeImage {
  OmeLevels levels;     ///< Empty if the group is no image.
  std::string version;  ///< "0.4" unless it tells.
};

/// Metadata that is malformed, or another convention's, makes no image.
[[nodiscard]] OmeImage ome_image(const Attributes& group);

/// Removes what describes the image.
void remove_ome_image(Attributes& group);

/// What Losses::lose() calls the metadata of `group` once it no longer fits `level`.
[[nodiscard]] std::string false_ome_metadata(const std::string& group, const std::string& level);

/// An attribute as a tree. Text is parsed, as that is how HDF5 holds JSON. Nothing if it is none.
[[nodiscard]] std::optional<JsonValue> json_in(const Attribute* attribute);

}  // namespace nxa
