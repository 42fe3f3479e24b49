#include "formats/safetensors/checkpoint.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "attributes/json_text.hpp"
#include "attributes/json_value.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::safetensors {
namespace {

bool has_suffix(std::string_view name, std::string_view suffix) {
  return lower_case(name).ends_with(suffix);
}

}  // namespace

bool is_index(InputFile& file) {
  if (has_suffix(file.path().native(), index_suffix)) return true;
  if (file.peek(0, 1) != "{") return false;
  const std::string start = file.peek(0, 4096);
  return start.find("\"weight_map\"") != start.npos;
}

WeightMap read_index(InputFile& index) try {
  check_json_size(index.size());
  WeightMap shards;
  for (const JsonValue& entry :
       parse_json(index.peek(0, index.size())).at("weight_map").members()) {
    shards[std::string(entry.key())] = entry.string();
  }
  return shards;
} catch (const Error&) {
  rethrow_in(index.name());
}

std::string index_text(const WeightMap& shards, std::int64_t total_bytes) {
  std::vector<std::string> lines;
  for (const auto& [tensor, shard] : shards) {
    lines.push_back(fmt::format("\n    {}: {}", json_string(tensor), json_string(shard)));
  }
  return fmt::format(R"({{
  "metadata": {{
    "total_size": {}
  }},
  "weight_map": {{{}
  }}
}}
)",
                     total_bytes, fmt::join(lines, ","));
}

std::vector<std::string> entry_files(const Store& folder) {
  const std::vector<std::string> names = folder.list("");
  std::vector<std::string> files;
  for (const std::string_view suffix : {index_suffix, file_suffix}) {
    for (const std::string& name : names) {
      // macOS leaves a "._NAME" beside each file on other file systems.
      if (!name.starts_with('.') && has_suffix(name, suffix) && folder.find(name).is_blob()) {
        files.push_back(name);
      }
    }
    if (!files.empty()) break;
  }
  return files;
}

bool holds_only_a_checkpoint(const Store& folder) {
  const std::vector<std::string> files = entry_files(folder);
  if (files.size() != 1 || !has_suffix(files[0], index_suffix)) return false;
  InputFile index(folder.address(files[0]));
  std::set<std::string> known{files[0]};
  for (const auto& [tensor, shard] : read_index(index)) known.insert(shard);
  return std::ranges::all_of(folder.list(""), [&](const std::string& name) {
    return known.contains(name) && !folder.find(name).is_folder();
  });
}

}  // namespace nxa::safetensors
