#include "formats/safetensors/checkpoint.hpp"

#include <fmt/ranges.h>

#include <vector>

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

std::string index_text(const WeightMap& shards, std::int64_t total_bytes) {
  std::vector<std::string> lines;
  for (const auto& [tensor, shard] : shards) {
    lines.push_back(fmt::format("\n    {}: {}", json_string(tensor), json_string(shard)));
  }
  return fmt::format(R"({{
  "metadata": {{
    "total_size": {}
  }},
  "weight_map": {{{}
  }}
}}
)",
                     total_bytes, fmt::join(lines, ","));
}

}  // namespace nxa::safetensors
