// What a file says about an array or a group: "units", "title".
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "nxa/array.hpp"

namespace nxa {

/// A valid JSON value that is neither text nor numbers, such as an object.
struct JsonText {
  std::string text;
};

struct Attribute;

/// Stands for a large value that waits outside memory, in a file with many MiB of attributes.
struct Shelved {
  std::function<Attribute()> load;  ///< Gives it without its name.
};

struct Attribute {
  /// Numbers keep their dtype in a C-contiguous Array; a single one has rank 0.
  using Value = std::variant<std::string, std::vector<std::string>, Array, JsonText, Shelved>;

  std::string name;
  Value value;
};

using Attributes = std::vector<Attribute>;

/// Null if there is none of that name.
[[nodiscard]] const Attribute* find_attribute(const Attributes& attributes, std::string_view name);

/// Replaces the attribute of the same name, or appends it.
void set_attribute(Attributes& attributes, Attribute attribute);

void remove_attribute(Attributes& attributes, std::string_view name);

/// With the values themselves for those that are Shelved.
[[nodiscard]] Attributes unshelved(Attributes attributes);

}  // namespace nxa
