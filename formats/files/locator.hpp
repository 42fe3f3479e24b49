// PATH or PATH:NAME, as inputs and outputs both spell it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nxa {

struct Locator {
  std::string path;
  std::optional<std::string> name;  ///< As from clean_name().
};

/// A path that exists wins. Otherwise the text splits at the first colon that follows "-", an
/// existing path or a known suffix. Throws Error if the path or the name is empty. A URL comes
/// without its secrets, and its first known suffix wins.
[[nodiscard]] Locator split_at_colon(std::string_view given);

}  // namespace nxa
