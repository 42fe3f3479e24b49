// The names of a file's arrays and groups: "grid/temp". The root group is "".
#pragma once

#include <string>
#include <string_view>

namespace nxa {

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

/// What follows the last '/'.
[[nodiscard]] std::string last_part(std::string_view name);

/// `name`, which is within `group`, counted from there.
[[nodiscard]] std::string name_below(std::string_view name, std::string_view group);

}  // namespace nxa
