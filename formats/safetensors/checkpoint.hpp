// A sharded checkpoint: safetensors files, and an index that says which holds each tensor.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/storage/input_file.hpp"

namespace nxa::safetensors {

inline constexpr std::string_view file_suffix = ".safetensors";
inline constexpr std::string_view index_suffix = ".safetensors.index.json";

/// From a tensor's name to its shard's.
using WeightMap = std::map<std::string, std::string>;

/// By its name or its start. Consumes nothing.
[[nodiscard]] bool is_index(InputFile& file);

[[nodiscard]] WeightMap read_index(InputFile& index);
[[nodiscard]] std::string index_text(const WeightMap& shards, std::int64_t total_bytes);

/// The names of the folder's indexes, or without any of its safetensors files, in order.
[[nodiscard]] std::vector<std::string> entry_files(const Store& folder);

/// Whether the folder holds one index, and nothing else but shards that it names.
[[nodiscard]] bool holds_only_a_checkpoint(const Store& folder);

}  // namespace nxa::safetensors
