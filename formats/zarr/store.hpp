// The files of a Zarr store. A key is a path from the store's folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "formats/format/json_value.hpp"
#include "formats/storage/input_versions.hpp"

namespace nxa::zarr {

inline constexpr std::string_view v3_key = "zarr.json";
inline constexpr std::string_view v2_array_key = ".zarray";
inline constexpr std::string_view v2_group_key = ".zgroup";
inline constexpr std::string_view v2_attributes_key = ".zattrs";

[[nodiscard]] bool is_metadata_file(std::string_view name);

/// Whether the folder is an array or a group, of either version.
[[nodiscard]] bool has_metadata(const std::filesystem::path& folder);

/// Whether each part of `name` can be a folder in a store: none leads out of it, or is a file of
/// the format's own.
[[nodiscard]] bool is_node_name(std::string_view name);

/// Safe from many threads. Symlinks are followed as far as find_external() lets them lead.
class Store {
 public:
  /// `name` is for messages. An input's store tells `versions` of the metadata that it reads.
  Store(const std::filesystem::path& folder, std::string name, bool allow_external,
        std::shared_ptr<InputVersions> versions = nullptr);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::filesystem::path path(const std::string& key) const { return folder_ / key; }

  /// A file with a later time has been written since.
  [[nodiscard]] FileVersion::Time opened_at() const { return opened_at_; }

  /// Throws Error if the folder `key` has gained or lost a file since then.
  void check_folder(const std::string& key) const;

  /// Nothing if it is absent. Throws Error if it is not a regular file, or a symlink to nothing.
  [[nodiscard]] std::optional<File> open(const std::string& key) const;

  [[nodiscard]] std::optional<JsonValue> read_json(const std::string& key) const;

  /// The names of the folders in `key`, in order.
  [[nodiscard]] std::vector<std::string> folders_in(const std::string& key) const;

  /// The size of the files below an array's folder, without its metadata.
  [[nodiscard]] std::int64_t chunk_bytes(const std::string& key) const;

  /// Whether the folder `key` can be listed, and holds nothing else.
  [[nodiscard]] bool has_only_metadata(const std::string& key) const;

 private:
  [[nodiscard]] std::optional<File> open_through_links(const std::string& key) const;

  std::filesystem::path folder_;
  std::string name_;
  File root_;
  bool allow_external_;
  std::shared_ptr<InputVersions> versions_;
  FileVersion::Time opened_at_;
};

}  // namespace nxa::zarr
