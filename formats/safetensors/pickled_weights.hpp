// A model whose weights PyTorch saved: pytorch_model.bin, or its shards and their index.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/safetensors/safetensors.hpp"

namespace nxa::safetensors {

inline constexpr std::string_view pickled_suffix = ".bin";
inline constexpr std::string_view pickled_index_suffix = ".bin.index.json";

/// By its name, whether it is such an index, or a variant of one.
[[nodiscard]] bool is_pickled_index(const InputFile& file);

/// Of the single file, or of the index. The files are read through ReadOptions::open_part. The
/// checkpoint tells the names that they would have as safetensors. `name` is for messages.
[[nodiscard]] std::unique_ptr<WeightsReader> open_pickled(const std::shared_ptr<InputFile>& file,
                                                          std::string name,
                                                          const ReadOptions& options);

}  // namespace nxa::safetensors
