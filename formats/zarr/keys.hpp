// What Zarr keeps under which keys of a store.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "attributes/json_value.hpp"
#include "formats/storage/input_versions.hpp"
#include "formats/storage/store.hpp"

namespace nxa::zarr {

enum class Version { v2 = 2, v3 = 3 };

inline constexpr std::string_view v3_key = "zarr.json";
inline constexpr std::string_view v2_array_key = ".zarray";
inline constexpr std::string_view v2_group_key = ".zgroup";
inline constexpr std::string_view v2_attributes_key = ".zattrs";
inline constexpr std::string_view v2_consolidated_key = ".zmetadata";

/// The member of a group of version 3 that holds a copy of the metadata below it.
inline constexpr std::string_view copy_key = "consolidated_metadata";

/// The text of each of a node's metadata files, by those names.
using MetadataFiles = std::map<std::string_view, std::string>;

[[nodiscard]] bool is_metadata_file(std::string_view name);

/// Whether the folder `name` is an array or a group, of either version.
[[nodiscard]] bool is_node(const Store& store, const std::string& name);

/// Whether the store itself is.
[[nodiscard]] inline bool has_metadata(const Store& store) { return is_node(store, ""); }

/// Whether each part of `name` can be a folder in a store: none leads out of it, or is a file of
/// the format's own.
[[nodiscard]] bool is_node_name(std::string_view name);

/// Nothing if it is absent. An input's `versions` are told of it.
[[nodiscard]] std::optional<JsonValue> read_json(const Store& store, const std::string& key,
                                                 InputVersions* versions = nullptr);

/// The size of the blobs below an array's folder, without its metadata; -1 on a server.
[[nodiscard]] std::int64_t stored_bytes(const Store& store, const std::string& array);

/// Whether an array's folder can be listed, and holds nothing else.
[[nodiscard]] bool has_only_metadata(const Store& store, const std::string& array);

}  // namespace nxa::zarr
