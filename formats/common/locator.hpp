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
/// existing path or a known suffix. Throws Error if the path or the name is empty.
[[nodiscard]] Locator split_at_colon(std::string_view text);

/// Without leading, trailing and repeated '/'.
[[nodiscard]] std::string clean_name(std::string_view name);

/// "group/name", or the one of them that is not empty.
[[nodiscard]] std::string join_names(std::string_view group, std::string_view name);

/// The group that `name` lies in; the root lies in itself.
[[nodiscard]] std::string parent_name(std::string_view name);

/// Whether `name` is `group` or lies below it.
[[nodiscard]] bool is_within(std::string_view name, std::string_view group);

/// For messages: "run.h5:grid/temp", or the file alone for the name "".
[[nodiscard]] std::string label_of(std::string_view file, std::string_view name);

}  // namespace nxa
