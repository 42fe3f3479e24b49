#include "formats/zarr/keys.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/names.hpp"

namespace nxa::zarr {

bool is_metadata_file(std::string_view name) {
  return name == v3_key || name == v2_array_key || name == v2_group_key ||
         name == v2_attributes_key || name == v2_consolidated_key;
}

bool is_node(const Store& store, const std::string& name) {
  return std::ranges::any_of(std::array{v3_key, v2_array_key, v2_group_key},
                             [&](auto key) { return store.has_blob(join_names(name, key)); });
}

bool is_node_name(std::string_view name) {
  if (name.find('\0') != name.npos || name != clean_name(name)) return false;
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('/'));
    if (part == "." || part == ".." || is_metadata_file(part)) return false;
    name.remove_prefix(std::min(part.size() + 1, name.size()));
  }
  return true;
}

std::optional<JsonValue> read_json(const Store& store, const std::string& key,
                                   InputVersions* versions) {
  const std::unique_ptr<Blob> blob = store.open(key);
  if (!blob) return std::nullopt;
  if (versions != nullptr) versions->note(store.address(key), blob->version());
  try {
    const std::int64_t bytes = blob->size();
    check_json_size(bytes);
    std::string text(bytes, '\0');
    blob->read(0, std::as_writable_bytes(std::span(text)));
    return parse_json(text);
  } catch (const Error&) {
    rethrow_in(blob->name());
  }
}

std::int64_t stored_bytes(const Store& store, const std::string& array) {
  std::int64_t total = 0;
  const bool is_known = store.walk(array, [&](std::string_view name, std::int64_t bytes) {
    if (!is_metadata_file(name)) total += bytes;
  });
  return is_known ? total : -1;
}

bool has_only_metadata(const Store& store, const std::string& array) try {
  return !store.price().is_remote() && std::ranges::all_of(store.list(array), is_metadata_file);
} catch (const Error&) {
  return false;
}

}  // namespace nxa::zarr
