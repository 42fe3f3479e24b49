// A sharded checkpoint: safetensors files, and an index that says which holds each tensor.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "formats/storage/input_file.hpp"
#include "nxa/attribute.hpp"

namespace nxa::safetensors {

inline constexpr std::string_view file_suffix = ".safetensors";
inline constexpr std::string_view index_suffix = ".safetensors.index.json";

/// From a tensor's name to its shard's.
using WeightMap = std::map<std::string, std::string>;

/// By its name or its start. Consumes nothing.
[[nodiscard]] bool is_index(InputFile& file);

[[nodiscard]] WeightMap read_index(InputFile& index);
[[nodiscard]] Attributes read_index_metadata(InputFile& index);
[[nodiscard]] std::string index_text(const WeightMap& shards, const Attributes& metadata);

}  // namespace nxa::safetensors
