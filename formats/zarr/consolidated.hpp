// A group's copy of the metadata of all below it, which readers trust over the originals.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "formats/zarr/keys.hpp"

namespace nxa::zarr {

/// The metadata of each new or changed node, by its name.
using Changes = std::map<std::string, MetadataFiles>;

/// Keeps those copies true while nodes are added. The store is whole after each step.
class Consolidated {
 public:
  /// Takes the copies out of the groups above `changes`. On a server they stay, since no array is
  /// replaced there, and no lock keeps other runs from adding theirs.
  Consolidated(const Store& store, Version version, const Changes& changes);

  /// Puts them back, with `changes` if these were made.
  void restore(const Changes& changes);

 private:
  void update_on_server(const std::string& group, const Changes& changes) const;

  const Store& store_;
  Version version_;
  std::map<std::string, JsonValue> copies_;  // By the name of their group.
};

/// The group above `address` that has such a copy, if it lies in a larger store with one.
[[nodiscard]] std::optional<std::string> consolidated_above(const std::string& address);

}  // namespace nxa::zarr
