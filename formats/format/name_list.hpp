// What the readers share in listing a file's names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/format/format.hpp"

namespace nxa {

/// The groups that may lie between the root and an array, in every format.
inline constexpr int max_group_depth = 256;

/// Throws Error if `name` lies deeper. `file` is for messages.
void check_depth(std::string_view file, std::string_view name);

void sort_by_name(Contents& contents);

/// For a format with a plain list of names, in which a '/' is a character like any other: sorts a
/// listing of `name`, and adds the groups that its names imply. Only the root, which has
/// `root_attributes`, is there without members.
void complete_listing(Contents& contents, const std::string& name, Attributes root_attributes);

/// Tells of the `stored` names of such a format that clean_name() changes, if there are any: a copy
/// of the file will not have them.
void warn_of_cleaned(std::string_view file, const std::vector<std::string_view>& stored,
                     const ReadOptions& options);

}  // namespace nxa
