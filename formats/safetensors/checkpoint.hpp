// A sharded checkpoint: safetensors files, and an index that says which holds each tensor.
#pragma once

#include <cstdint>
#include <filesystem>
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

/// Throws Error if it is missing, or lies where find_external() refuses it.
[[nodiscard]] std::filesystem::path find_shard(const InputFile& index, const std::string& shard,
                                               bool allow_external);

/// The folder's indexes, or without any its safetensors files, in name order.
[[nodiscard]] std::vector<std::filesystem::path> entry_files(const std::filesystem::path& folder);

/// Whether the folder holds one index, and nothing else but shards that it names.
[[nodiscard]] bool holds_only_a_checkpoint(const std::filesystem::path& folder);

}  // namespace nxa::safetensors
