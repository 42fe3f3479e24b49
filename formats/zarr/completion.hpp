#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/format/losses.hpp"
#include "formats/format/outline.hpp"
#include "formats/zarr/keys.hpp"

namespace nxa::zarr {

/// What the readers of a store need beyond what an outline says: names for axes, and OME metadata
/// of the version that fits.
class Completion {
 public:
  Completion() = default;

  /// Tells `losses` of OME metadata that is too old to be upgraded.
  Completion(const Outline& outline, Version version, Losses& losses);

  /// For a level of an image that the outline does not describe.
  void add_level(const std::string& name, const std::vector<std::string>& axes) {
    ome_axes_[name] = axes;
  }

  [[nodiscard]] bool is_level(const std::string& name) const { return ome_axes_.contains(name); }

  void complete(GroupInfo& group) const;
  void complete(ArraySpec& array) const;

 private:
  Version version_ = Version::v3;
  std::map<std::string, std::vector<std::string>> ome_axes_;  // By the name of each level.
  bool names_axes_ = false;
};

}  // namespace nxa::zarr
