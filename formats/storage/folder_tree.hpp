#pragma once

#include <functional>
#include <string>
#include <vector>

#include "formats/storage/store.hpp"

namespace nxa {

/// Returns the names in a folder that are of interest.
using ListFolder = std::function<std::vector<std::string>(const std::string& folder)>;

/// Lists `top`, and each folder among the names that it gets, at any depth. Returns the keys of all
/// the other names. What nxa puts beside an output is passed over, and so is a symlink to a folder
/// that holds it.
std::vector<std::string> files_below(const Store& store, const std::string& top,
                                     const ListFolder& list);

}  // namespace nxa
