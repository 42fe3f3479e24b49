#include "formats/zarr/consolidated.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "attributes/json_text.hpp"
#include "base/names.hpp"
#include "formats/storage/output_file.hpp"
#include "formats/storage/remote/remote.hpp"
#include "formats/storage/remote/upload.hpp"

namespace nxa::zarr {
namespace {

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

/// In version 2 it is a file of its own.
std::optional<JsonValue> copy_in(const Store& store, Version version, const std::string& group) {
  if (version == Version::v2) return read_json(store, join_names(group, v2_consolidated_key));
  const std::optional<JsonValue> json = read_json(store, join_names(group, v3_key));
  return json ? json->find(copy_key) : std::nullopt;
}

void set_copy(const Store& store, Version version, const std::string& group,
              std::optional<std::string> copy) {
  const std::string key = join_names(group, version == Version::v2 ? v2_consolidated_key : v3_key);
  if (version == Version::v3) {
    copy = with_member(read_json(store, key).value(), copy_key, std::move(copy));
  }
  if (!copy) return remove_blob(store.address(key), join_names(store.name(), key));
  *copy += '\n';
  const std::string address = store.address(key);
  OutputFile output(address, {.overwrite = true, .etag = remote::etag_at(address)}, {.text = true});
  output.file().write(std::as_bytes(std::span(*copy)));
  output.commit();
}

/// Version 2 has an entry for each file, the group's own too. Version 3 has one for each node.
std::string with_changes(const JsonValue& copy, Version version, const std::string& group,
                         const Changes& changes) {
  const bool is_v2 = version == Version::v2;
  std::vector<std::pair<std::string, std::string>> entries;
  for (const JsonValue& entry : copy.at("metadata").members()) {
    const std::string key(entry.key());
    if (changes.contains(join_names(group, is_v2 ? parent_name(key) : key))) continue;
    entries.emplace_back(key, json_text(entry));
  }
  for (const auto& [name, files] : changes) {
    if (!is_within(name, group) || (name == group && !is_v2)) continue;
    const std::string below = name_below(name, group);
    for (const auto& [file, text] : files) {
      entries.emplace_back(is_v2 ? join_names(below, file) : below, json_text(parse_json(text)));
    }
  }
  // zarr-python expects the members of a group to be next to each other.
  std::ranges::stable_sort(entries, {}, [](const auto& entry) {
    return std::pair(std::ranges::count(entry.first, '/'), parent_name(entry.first));
  });
  return with_member(copy, "metadata", json_object({entries.begin(), entries.end()}));
}

}  // namespace

Consolidated::Consolidated(const Store& store, Version version, const Changes& changes)
    : store_(store), version_(version) {
  std::set<std::string> groups;
  for (const auto& [name, files] : changes) {
    for (std::string group = name; groups.insert(group).second;) group = parent_name(group);
  }
  for (const std::string& group : groups) {
    const std::optional<JsonValue> copy = copy_in(store, version, group);
    if (copy && copy->find("metadata")) copies_.emplace(group, *copy);
  }
  if (store.price().is_remote()) return;
  for (const auto& [group, copy] : copies_) set_copy(store, version, group, std::nullopt);
}

void Consolidated::restore(const Changes& changes) {
  for (const auto& [group, copy] : copies_) {
    if (!store_.price().is_remote()) {
      set_copy(store_, version_, group, with_changes(copy, version_, group, changes));
    } else if (!changes.empty()) {
      update_on_server(group, changes);
    }
  }
}

void Consolidated::update_on_server(const std::string& group, const Changes& changes) const {
  constexpr int most_tries = 100;
  for (int tries = 1;; ++tries) {
    remote::forget(store_.address(join_names(group, v3_key)));
    const auto now = remote::open_store(store_.address(""), store_.name());
    std::optional<JsonValue> copy = copy_in(*now, version_, group);
    if (!copy || !copy->find("metadata")) copy = copies_.at(group);
    try {
      return set_copy(*now, version_, group, with_changes(*copy, version_, group, changes));
    } catch (const remote::Preempted&) {
      if (tries == most_tries) throw;
    }
  }
}

std::optional<std::string> consolidated_above(const std::string& address) {
  for (std::shared_ptr<const Store> store = open_store_above(address);
       store && has_metadata(*store); store = open_store_above(store->name())) {
    const std::optional<JsonValue> json = read_json(*store, std::string(v3_key));
    if (json ? json->find(copy_key).has_value()
             : store->open(std::string(v2_consolidated_key)) != nullptr) {
      return store->name();
    }
  }
  return std::nullopt;
}

}  // namespace nxa::zarr
