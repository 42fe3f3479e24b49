#pragma once

#include <string>
#include <variant>
#include <vector>

#include "nxa/array.hpp"

namespace nxa {

/// A valid JSON value that is neither text nor numbers, such as an object.
struct JsonText {
  std::string text;
};

struct Attribute {
  /// Numbers keep their dtype in a C-contiguous Array; a single one has rank 0.
  using Value = std::variant<std::string, std::vector<std::string>, Array, JsonText>;

  std::string name;
  Value value;
};

using Attributes = std::vector<Attribute>;

}  // namespace nxa
