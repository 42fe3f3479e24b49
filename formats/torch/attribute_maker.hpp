#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>

#include "formats/torch/trail.hpp"
#include "kernels/number_text.hpp"

namespace nxa::torch {

/// Makes attributes of plain values: single ones, and containers that hold nothing else.
class AttributeMaker {
 public:
  AttributeMaker(const Pickle& pickle, Trail& trail) : pickle_(pickle), trail_(trail) {}

  /// Nothing unless it is plain throughout.
  [[nodiscard]] std::optional<Attribute::Value> plain_value(const Value& value);

  /// Text as it is, and any other plain value as JSON.
  [[nodiscard]] std::optional<std::string> key_of(const Value& value);

 private:
  [[nodiscard]] std::optional<Attribute::Value> single(const Value& value);

  /// Both return whether it is plain.
  [[nodiscard]] bool append_json(const Value& value, std::string& json);
  [[nodiscard]] bool append_container(const Value& value, std::string& json);

  const Pickle& pickle_;
  Trail& trail_;
  NumberText float_text_{Dtype::float64, NumberStyle::json};
  std::int64_t wide_integers_ = 0;  // Those past 2^53 that have been written as JSON.
  std::unordered_set<const Object*> not_plain_;
};

}  // namespace nxa::torch
