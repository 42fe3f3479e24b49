#include "formats/safetensors/stale_weights.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "base/names.hpp"
#include "base/text.hpp"

namespace nxa::safetensors {
namespace {

/// For other programs, wherever they lie.
constexpr std::array exported_weights{"*.onnx",         "*.onnx[._]data*",   "*.gguf",
                                      "*.tflite",       "*.mlmodel",         "*.ckpt",
                                      "*.mlpackage/*",  "*/openvino_model*", "*/consolidated*.pth",
                                      "*/rust_model.ot"};

/// Those that a loader takes where it finds no usual safetensors file. In a folder without one,
/// they are its only weights. A trainer's own files, such as optimizer.pt, fit none.
constexpr std::array alternative_weights{"*.safetensors",
                                         "*.safetensors.index*.json",
                                         "*pytorch_model*.bin",
                                         "*pytorch_model.bin.*",
                                         "*/adapter_model.bin",
                                         "*/tf_model*.h5*",
                                         "*flax_model*.msgpack*",
                                         "*/model.ckpt*",
                                         "*/model.pt",
                                         "*/model.pth"};

}  // namespace

BriefList remove_stale_weights(InputFolder& folder) {
  BriefList removed;
  std::erase_if(folder.side_files, [&](const std::string& key) {
    const std::string path = '/' + lower_case(key);
    const auto fits = [&](const char* pattern) { return fnmatch(pattern, path.c_str(), 0) == 0; };
    const bool is_stale = std::ranges::any_of(exported_weights, fits) ||
                          (folder.checkpoints.contains(parent_name(key)) &&
                           std::ranges::any_of(alternative_weights, fits));
    if (is_stale) removed.add(key);
    return is_stale;
  });
  return removed;
}

}  // namespace nxa::safetensors
