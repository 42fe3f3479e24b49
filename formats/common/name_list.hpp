// For formats that keep a plain list of names, in which a '/' is a character like any other.
#pragma once

#include <string>
#include <string_view>

#include "formats/format.hpp"

namespace nxa {

/// The groups that may lie between the root and an array, in every format.
inline constexpr int max_group_depth = 256;

/// Throws Error if `name` lies deeper. `file` is for messages.
void check_depth(std::string_view file, std::string_view name);

/// Sorts a listing of `name`, and adds the groups that its names imply. Only the root, which has
/// `root_attributes`, is there without members.
void complete_listing(Contents& contents, const std::string& name, Attributes root_attributes);

}  // namespace nxa
