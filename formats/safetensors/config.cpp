#include "formats/safetensors/config.hpp"

#include "attributes/json_value.hpp"
#include "base/fail.hpp"

namespace nxa::safetensors {

Dims scale_block_beside(const InputFile& weights) {
  const auto folder = weights.has_folder() ? open_store_above(weights.path()) : nullptr;
  if (!folder || !folder->find("config.json").is_blob()) return {};
  const std::shared_ptr<InputFile> file = weights.open_part(folder->address("config.json"));
  try {
    check_json_size(file->size());
    const std::string text = file->peek(0, file->size());
    // Any other program's config.json may lie there too.
    if (text.find("weight_block_size") == text.npos) return {};
    const std::optional<JsonValue> scheme = parse_json(text).find("quantization_config");
    const std::optional<JsonValue> block = scheme ? scheme->find("weight_block_size") : scheme;
    return block ? block->shape() : Dims();
  } catch (const Error&) {
    rethrow_in(file->name());
  }
}

}  // namespace nxa::safetensors
