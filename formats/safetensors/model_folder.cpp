#include "formats/safetensors/model_folder.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>
#include <optional>
#include <set>

#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/format/shards.hpp"
#include "formats/safetensors/checkpoint.hpp"
#include "formats/safetensors/pickled_weights.hpp"
#include "formats/storage/folder_tree.hpp"
#include "nxa/error.hpp"

namespace nxa::safetensors {
namespace {

/// What transformers and diffusers look for.
constexpr std::array<std::string_view, 2> usual_stems{"model", "diffusion_pytorch_model"};

std::vector<std::string> files_ending(const Store& store, const std::string& folder,
                                      std::string_view suffix) {
  if (!store.can_list(folder)) {
    const std::string usual = std::string(usual_stems[0]).append(suffix);
    return std::vector<std::string>(store.has_blob(join_names(folder, usual)) ? 1 : 0, usual);
  }
  return store.list_if(folder, [&](std::string_view name) {
    // macOS leaves a "._NAME" beside each file on other file systems.
    return !name.starts_with('.') && lower_case(name).ends_with(suffix) &&
           !store.find(join_names(folder, name)).is_folder();
  });
}

bool has_usual_name(const std::string& file) {
  return std::ranges::any_of(usual_stems, [&](std::string_view stem) {
    return file == std::string(stem).append(file_suffix);
  });
}

/// "model.fp16.safetensors" is another copy of the weights, which only a request for it loads.
bool is_variant(const std::string& file, const std::string& usual) {
  return file != usual && file.starts_with(usual.substr(0, usual.find('.') + 1));
}

std::vector<std::string> entry_files(const Store& store, const std::string& folder) {
  std::vector<std::string> files = files_ending(store, folder, file_suffix);
  const std::vector<std::string> indexes = files_ending(store, folder, index_suffix);
  const auto found = std::ranges::find_if(files, has_usual_name);
  if (found == files.end()) return indexes.empty() ? files : indexes;
  if (!indexes.empty()) return {*found};
  std::vector<std::string> entries;
  std::ranges::remove_copy_if(files, std::back_inserter(entries),
                              [&](const std::string& file) { return is_variant(file, *found); });
  return entries;
}

/// Such as the pointer that Git LFS leaves for a file that was not fetched.
bool is_placeholder(const std::string& address) {
  const auto is_text = [](unsigned char c) { return std::isprint(c) != 0 || c == '\n'; };
  const std::string start = InputFile(address).peek(0, 16);
  return !start.empty() && std::ranges::all_of(start, is_text);
}

/// The one that transformers, diffusers or PEFT would load in place of safetensors. In a subfolder
/// a placeholder is a file like any other, so that the rest of the model can be read.
std::optional<std::string> pickled_entry(const Store& store, const std::string& folder) {
  for (const std::string stem : {"pytorch_model", "diffusion_pytorch_model", "adapter_model"}) {
    for (const std::string_view suffix : {pickled_suffix, pickled_index_suffix}) {
      const std::string key = join_names(folder, stem + std::string(suffix));
      if (!store.has_blob(key)) continue;
      if (folder.empty() || suffix != pickled_suffix || !is_placeholder(store.address(key))) {
        return last_part(key);
      }
    }
  }
  return std::nullopt;
}

/// None if the index is damaged, which only a run that reads it need tell.
std::set<std::string> shards_named_by(const std::string& index) try {
  InputFile file(index);
  std::set<std::string> shards;
  for (const auto& [tensor, shard] : read_index(file)) {
    shards.insert(std::filesystem::path(shard).lexically_normal());
  }
  return shards;
} catch (const Damage&) {
  return {};
}

/// The keys of the folder's indexes, and of their shards.
std::set<std::string> indexed_files(const Store& store, const std::string& folder) {
  std::set<std::string> keys;
  std::vector<std::string> indexes = files_ending(store, folder, index_suffix);
  if (indexes.empty() && files_ending(store, folder, file_suffix).empty()) {
    const std::optional<std::string> entry = pickled_entry(store, folder);
    if (entry && entry->ends_with(pickled_index_suffix)) indexes.push_back(*entry);
  }
  for (const std::string& index : indexes) {
    keys.insert(join_names(folder, index));
    for (const std::string& shard : shards_named_by(store.address(join_names(folder, index)))) {
      keys.insert(join_names(folder, shard));
    }
  }
  return keys;
}

}  // namespace

std::string usual_stem(const std::string& entry) {
  return std::string(usual_stems[entry.starts_with(usual_stems[1]) ? 1 : 0]);
}

std::vector<Weights> find_weights(const Store& store) {
  std::vector<Weights> found;
  std::set<std::string> shards;  // An index may name some in a subfolder.
  files_below(store, "", [&](const std::string& folder) {
    std::vector<std::string> entries = entry_files(store, folder);
    const auto pickled = entries.empty() ? pickled_entry(store, folder) : std::nullopt;
    if (pickled) entries.push_back(*pickled);
    std::erase_if(entries, [&](auto& name) { return shards.contains(join_names(folder, name)); });
    if (!entries.empty()) found.push_back({folder, std::move(entries), pickled.has_value()});
    if (!store.can_list(folder)) return std::vector<std::string>();
    std::vector<std::string> below = store.list_if(folder, [&](std::string_view name) {
      return !name.starts_with('.') && store.find(join_names(folder, name)).is_folder();
    });
    if (!below.empty()) shards.merge(indexed_files(store, folder));
    return below;
  });
  return found;
}

bool is_model(const Store& store) {
  const std::vector<std::string> entries = entry_files(store, "");
  if (entries.size() > 1) return false;
  if (entries.empty()) {
    return store.has_blob("model_index.json") || store.has_blob("modules.json") ||
           pickled_entry(store, "");
  }
  return has_usual_name(entries[0]) || lower_case(entries[0]).ends_with(index_suffix) ||
         store.has_blob("config.json") || store.has_blob("adapter_config.json");
}

std::vector<std::string> side_files(const Store& store, const std::string& top) {
  std::set<std::string> own;
  for (const Weights& weights : find_weights(store)) {
    if (weights.entries.size() == 1) own.insert(join_names(weights.folder, weights.entries[0]));
    own.merge(indexed_files(store, weights.folder));
  }
  std::vector<std::string> files =
      files_below(store, top, [&](const std::string& folder) { return store.list(folder); });
  std::erase_if(files, [&](const std::string& key) { return own.contains(key); });
  return files;
}

std::vector<std::string> unread_weights(const Store& store, const Weights& weights) {
  const std::set<std::string> indexed = indexed_files(store, weights.folder);
  std::vector<std::string> files = files_ending(store, weights.folder, file_suffix);
  std::erase_if(files, [&](const std::string& file) {
    return file == weights.entries[0] || is_variant(file, weights.entries[0]) ||
           indexed.contains(join_names(weights.folder, file));
  });
  return files;
}

bool is_one_of_several_shards(const InputFile& file) {
  const auto folder = file.has_folder() ? open_store_above(file.path()) : nullptr;
  if (!folder) return false;
  const std::string name = file.path().filename();
  if (is_named_as_one_of_several(file)) return true;
  return std::ranges::any_of(files_ending(*folder, "", index_suffix), [&](auto& index) {
    const std::set<std::string> shards = shards_named_by(folder->address(index));
    return shards.size() > 1 && shards.contains(name);
  });
}

}  // namespace nxa::safetensors
