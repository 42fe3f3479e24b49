#pragma once

#include "base/brief_list.hpp"
#include "formats/storage/input_folder.hpp"

namespace nxa::safetensors {

/// Takes out of the side files those that hold the model's weights again, as an export to ONNX
/// does. Returns their keys.
[[nodiscard]] BriefList remove_stale_weights(InputFolder& folder);

}  // namespace nxa::safetensors
