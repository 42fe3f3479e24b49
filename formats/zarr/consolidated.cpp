#include "formats/zarr/consolidated.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "attributes/json_text.hpp"
#include "base/names.hpp"
#include "formats/storage/output_file.hpp"

namespace nxa::zarr {
namespace {

constexpr std::string_view copy_key = "consolidated_metadata";

/// The text of `object` with `value` as its member `key`, or else without that member.
std::string with_member(const JsonValue& object, std::string_view key,
                        std::optional<std::string> value) {
  JsonMembers members;
  for (const JsonValue& member : object.members()) {
    if (member.key() != key) members.emplace_back(member.key(), json_text(member));
  }
  if (value) members.emplace_back(key, *std::move(value));
  return json_object(members);
}

void set_copy(const Store& store, const std::string& group, std::optional<std::string> copy) {
  const std::string key = join_names(group, v3_key);
  const std::string text =
      with_member(read_json(store, key).value(), copy_key, std::move(copy)) + '\n';
  OutputFile output(store.address(key), {.overwrite = true}, {.text = true});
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
    const std::optional<JsonValue> json = read_json(store, join_names(group, v3_key));
    const std::optional<JsonValue> copy = json ? json->find(copy_key) : std::nullopt;
    if (copy && copy->find("metadata")) copies_.emplace(group, *copy);
  }
  for (const auto& [group, copy] : copies_) set_copy(store, group, std::nullopt);
}

void Consolidated::restore(const Changes& changes) {
  for (const auto& [group, copy] : copies_) {
    JsonMembers nodes;
    for (const JsonValue& node : copy.at("metadata").members()) {
      if (changes.contains(join_names(group, node.key()))) continue;
      nodes.emplace_back(node.key(), json_text(node));
    }
    for (const auto& [name, text] : changes) {
      if (name == group || !is_within(name, group)) continue;
      const auto below = std::string_view(name).substr(group.empty() ? 0 : group.size() + 1);
      nodes.emplace_back(below, json_text(parse_json(text)));
    }
    // zarr-python expects the members of a group to be next to each other.
    std::ranges::stable_sort(nodes, {}, [](const auto& node) {
      return std::pair(std::ranges::count(node.first, '/'), parent_name(node.first));
    });
    set_copy(store_, group, with_member(copy, "metadata", json_object(nodes)));
  }
}

std::optional<std::string> consolidated_above(const std::string& address) {
  for (std::shared_ptr<const Store> store = open_store_above(address);
       store && has_metadata(*store); store = open_store_above(store->name())) {
    const std::optional<JsonValue> json = read_json(*store, std::string(v3_key));
    if (json ? json->find(copy_key).has_value() : store->open(".zmetadata") != nullptr) {
      return store->name();
    }
  }
  return std::nullopt;
}

}  // namespace nxa::zarr
