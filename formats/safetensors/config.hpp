// What a model's config.json says of its tensors.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/storage/input_file.hpp"
#include "nxa/dims.hpp"
#include "nxa/dtype.hpp"

namespace nxa::safetensors {

inline constexpr std::string_view config_name = "config.json";

/// The `weight_block_size` of the config.json beside `weights`; empty if there is none.
[[nodiscard]] Dims scale_block_beside(const InputFile& weights);

struct ConfigChanges {
  std::optional<Dtype> dtype;  ///< That of all the floats, if they have one.
  bool is_decoded = false;     ///< Whether the weights had scales, and no longer have.
};

/// The text with its `dtype` and `torch_dtype` brought up to date, and without the
/// `quantization_config` of decoded weights. Every other byte stays. Nothing if all do, or if it is
/// no JSON object.
[[nodiscard]] std::optional<std::string> changed_config(InputFile& config,
                                                        const ConfigChanges& changes);

}  // namespace nxa::safetensors
