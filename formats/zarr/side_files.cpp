#include "formats/zarr/side_files.hpp"

#include "base/names.hpp"
#include "formats/storage/folder_tree.hpp"
#include "formats/zarr/keys.hpp"
#include "nxa/error.hpp"

namespace nxa::zarr {
namespace {

/// "0.1", "c.0.1", or the first part of "0/1" or "c/0/1".
bool starts_chunk_key(std::string_view name) {
  if (name == "c" || name.starts_with("c.")) name.remove_prefix(1);
  return name.find_first_not_of("0123456789.") == name.npos;
}

bool holds_chunks(const Store& store, const std::string& folder) try {
  const std::optional<JsonValue> node = read_json(store, join_names(folder, v3_key));
  if (!node) return store.has_blob(join_names(folder, v2_array_key));
  return node->at("node_type").text() == "array";
} catch (const Damage&) {
  return true;  // A damaged store can be replaced too, and its chunks must not stay.
}

}  // namespace

std::vector<std::string> side_files(const Store& store, const std::string& top) {
  return files_below(store, top, [&](const std::string& folder) {
    const bool is_array = holds_chunks(store, folder);
    // A server would have to list every chunk.
    if ((is_array && store.price().is_remote()) || !store.can_list(folder))
      return std::vector<std::string>();
    return store.list_if(folder, [&](std::string_view name) {
      return !is_metadata_file(name) && !(is_array && starts_chunk_key(name));
    });
  });
}

}  // namespace nxa::zarr
