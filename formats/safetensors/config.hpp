// What a model's config.json says of its tensors.
#pragma once

#include "formats/storage/input_file.hpp"
#include "nxa/dims.hpp"

namespace nxa::safetensors {

/// The `weight_block_size` of the config.json beside `weights`; empty if there is none.
[[nodiscard]] Dims scale_block_beside(const InputFile& weights);

}  // namespace nxa::safetensors
