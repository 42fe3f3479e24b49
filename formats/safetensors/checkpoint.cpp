#include "formats/safetensors/checkpoint.hpp"

#include <fmt/ranges.h>

#include <vector>

#include "attributes/attributes.hpp"
#include "attributes/json_text.hpp"
#include "attributes/json_value.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::safetensors {

bool is_index(InputFile& file) {
  if (lower_case(file.path().native()).ends_with(index_suffix)) return true;
  if (file.peek(0, 1) != "{") return false;
  const std::string start = file.peek(0, 4096);
  return start.find("\"weight_map\"") != start.npos;
}

WeightMap read_index(InputFile& index) try {
  check_json_size(index.size());
  WeightMap shards;
  for (const JsonValue& entry :
       parse_json(index.peek(0, index.size())).at("weight_map").members()) {
    shards[std::string(entry.key())] = entry.string();
  }
  return shards;
} catch (const Error&) {
  rethrow_in(index.name());
}

Attributes read_index_metadata(InputFile& index) {
  const std::optional<JsonValue> found = parse_json(index.peek(0, index.size())).find("metadata");
  return found && found->type() == JsonValue::Type::object ? attributes_of(*found) : Attributes();
}

std::string index_text(const WeightMap& shards, const Attributes& metadata) {
  std::vector<std::string> notes;
  for (const auto& [key, value] : metadata) {
    notes.push_back(fmt::format("\n    {}: {}", json_string(key), to_json(value)));
  }
  std::vector<std::string> lines;
  for (const auto& [tensor, shard] : shards) {
    lines.push_back(fmt::format("\n    {}: {}", json_string(tensor), json_string(shard)));
  }
  return fmt::format(R"({{
  "metadata": {{{}
  }},
  "weight_map": {{{}
  }}
}}
)",
                     fmt::join(notes, ","), fmt::join(lines, ","));
}

}  // namespace nxa::safetensors
