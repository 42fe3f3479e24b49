#include "formats/safetensors/checkpoint.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <system_error>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/format/json_value.hpp"
#include "formats/storage/external.hpp"

namespace nxa::safetensors {
namespace {

namespace fs = std::filesystem;

bool has_suffix(const fs::path& path, std::string_view suffix) {
  return lower_case(path.native()).ends_with(suffix);
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> paths{fs::directory_iterator(folder, error), {}};
  if (error) fail("{}: cannot list the folder: {}", folder.string(), error.message());
  std::ranges::sort(paths);
  return paths;
}

/// In Hugging Face's cache the index and its shards are all symlinks into one other folder.
bool lies_beside_real_index(const InputFile& index, const std::string& shard) {
  if (!index.has_folder()) return false;
  std::error_code error;
  const fs::path real_shard = fs::canonical(index.path().parent_path() / shard, error);
  return !error && real_shard.parent_path() == fs::canonical(index.path(), error).parent_path();
}

}  // namespace

bool is_index(InputFile& file) {
  if (has_suffix(file.path(), index_suffix)) return true;
  if (file.peek(0, 1) != "{") return false;
  const std::string start = file.peek(0, 4096);
  return start.find("\"weight_map\"") != start.npos;
}

WeightMap read_index(InputFile& index) try {
  const JsonValue json = parse_json(index, 0, index.size());
  WeightMap shards;
  for (const JsonValue& entry : json.at("weight_map").members()) shards[entry.key] = entry.string();
  return shards;
} catch (const Error&) {
  rethrow_in(index.name());
}

std::string index_text(const WeightMap& shards, std::int64_t total_bytes) {
  std::vector<std::string> lines;
  for (const auto& [tensor, shard] : shards) {
    lines.push_back(fmt::format("\n    {}: {}", to_json(tensor), to_json(shard)));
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

fs::path find_shard(const InputFile& index, const std::string& shard, bool allow_external) {
  if (!find_external(index, shard, allow_external || lies_beside_real_index(index, shard))) {
    fail_damaged("{}: its shard '{}' is missing", index.name(), shard);
  }
  return index.has_folder() ? index.path().parent_path() / shard : fs::path(".") / shard;
}

std::vector<fs::path> entry_files(const fs::path& folder) {
  const std::vector<fs::path> entries = entries_of(folder);
  std::vector<fs::path> files;
  for (const std::string_view suffix : {index_suffix, file_suffix}) {
    for (const fs::path& path : entries) {
      // macOS leaves a "._NAME" beside each file on other file systems.
      const bool hidden = path.filename().native().starts_with('.');
      std::error_code ignored;
      if (!hidden && has_suffix(path, suffix) && fs::is_regular_file(path, ignored)) {
        files.push_back(path);
      }
    }
    if (!files.empty()) break;
  }
  return files;
}

bool holds_only_a_checkpoint(const fs::path& folder) {
  const std::vector<fs::path> files = entry_files(folder);
  if (files.size() != 1 || !has_suffix(files[0], index_suffix)) return false;
  InputFile index(files[0]);
  std::set<fs::path> known{files[0]};
  for (const auto& [tensor, shard] : read_index(index)) known.insert(folder / shard);
  return std::ranges::all_of(entries_of(folder), [&](const fs::path& path) {
    std::error_code ignored;
    return known.contains(path) && !fs::is_directory(path, ignored);
  });
}

}  // namespace nxa::safetensors
