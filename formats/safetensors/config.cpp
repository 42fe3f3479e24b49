#include "formats/safetensors/config.hpp"

#include <utility>
#include <vector>

#include "attributes/json_value.hpp"
#include "base/fail.hpp"

namespace nxa::safetensors {
namespace {

constexpr std::string_view json_blanks = " \t\r\n";

/// The text of each member of a valid object, with the blanks before it.
std::vector<std::string_view> member_texts(std::string_view text) {
  std::vector<std::string_view> members;
  std::size_t start = text.find('{') + 1;
  bool in_string = false;
  for (std::size_t at = start, depth = 1; depth > 0; ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    if (depth > 1 || (depth == 1 && c != ',')) continue;
    members.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  return members;
}

}  // namespace

Dims scale_block_beside(const InputFile& weights) {
  const auto folder = weights.has_folder() ? open_store_above(weights.path()) : nullptr;
  const std::string name(config_name);
  if (!folder || !folder->has_blob(name)) return {};
  const std::shared_ptr<InputFile> file = weights.open_part(folder->address(name));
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

std::optional<std::string> changed_config(InputFile& config, const ConfigChanges& changes) {
  if (config.size() > max_json_bytes) return std::nullopt;
  const std::string text = config.peek(0, config.size());
  std::vector<JsonValue> values;
  try {
    values = parse_json(text).members();
  } catch (const Error&) {
    return std::nullopt;
  }
  // The loaders make it PyTorch's default dtype, which no narrower float can be.
  const bool sets_dtype = changes.dtype && bits_of(*changes.dtype) >= 16;

  const std::vector<std::string_view> members = member_texts(text);
  std::string result = text.substr(0, text.find('{') + 1);
  std::string_view comma;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string_view key = values[i].key();
    if (key == "quantization_config" && changes.is_decoded) continue;
    std::string member(members[i]);
    if (i + 1 == values.size()) member.erase(member.find_last_not_of(json_blanks) + 1);
    if (sets_dtype && (key == "dtype" || key == "torch_dtype") &&
        values[i].type() == JsonValue::Type::string) {
      const std::size_t first = member.find('"', member.find(':')) + 1;
      member.replace(first, member.rfind('"') - first, name_of(*changes.dtype));
    }
    result.append(std::exchange(comma, ",")).append(member);
  }
  result += text.substr(text.find_last_not_of(json_blanks, text.rfind('}') - 1) + 1);
  return result == text ? std::nullopt : std::optional(result);
}

}  // namespace nxa::safetensors
