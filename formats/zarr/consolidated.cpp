#include "formats/zarr/consolidated.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/names.hpp"
#include "formats/storage/output_file.hpp"

namespace nxa::zarr {
namespace {

constexpr std::string_view copy_key = "consolidated_metadata";

void set_member(JsonValue& object, const std::string& key, std::optional<JsonValue> value) {
  std::erase_if(object.items, [&](const JsonValue& member) { return member.key == key; });
  if (!value) return;
  value->key = key;
  object.items.push_back(*std::move(value));
}

void set_copy(const Store& store, const std::string& group, std::optional<JsonValue> copy) {
  const std::string key = join_names(group, v3_key);
  JsonValue json = store.read_json(key).value();
  set_member(json, std::string(copy_key), std::move(copy));
  const std::string text = json_text(json) + '\n';
  OutputFile output(store.path(key), {.overwrite = true}, {.text = true});
  output.file().write(std::as_bytes(std::span(text)));
  output.commit();
}

}  // namespace

Consolidated::Consolidated(const Store& store, const Changes& changes) : store_(store) {
  std::set<std::string> groups;
  for (const auto& [name, text] : changes) {
    for (std::string group = name; groups.insert(group).second;) group = parent_name(group);
  }
  for (const std::string& group : groups) {
    const std::optional<JsonValue> json = store.read_json(join_names(group, v3_key));
    const JsonValue* copy = json ? json->find(copy_key) : nullptr;
    if (copy != nullptr && copy->find("metadata") != nullptr) copies_.emplace(group, *copy);
  }
  for (const auto& [group, copy] : copies_) set_copy(store, group, std::nullopt);
}

void Consolidated::restore(const Changes& changes) {
  for (auto& [group, copy] : copies_) {
    JsonValue nodes = copy.at("metadata");
    for (const auto& [name, text] : changes) {
      if (name == group || !is_within(name, group)) continue;
      set_member(nodes, name.substr(group.empty() ? 0 : group.size() + 1), parse_json(text));
    }
    // zarr-python expects the members of a group to be next to each other.
    std::ranges::stable_sort(nodes.items, {}, [](const JsonValue& node) {
      return std::pair(std::ranges::count(node.key, '/'), parent_name(node.key));
    });
    set_member(copy, "metadata", std::move(nodes));
    set_copy(store_, group, std::move(copy));
  }
}

std::optional<std::filesystem::path> consolidated_above(std::filesystem::path folder) {
  folder = std::filesystem::absolute(folder).lexically_normal();
  while (folder.has_relative_path() && has_metadata(folder.parent_path())) {
    folder = folder.parent_path();
    const Store store(folder, folder.string(), /*allow_external=*/true);
    const std::optional<JsonValue> json = store.read_json(std::string(v3_key));
    if (json ? json->find(copy_key) != nullptr : store.open(".zmetadata").has_value()) {
      return folder;
    }
  }
  return std::nullopt;
}

}  // namespace nxa::zarr
