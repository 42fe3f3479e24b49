#pragma once

#include <set>
#include <string>

#include "nxa/group.hpp"

namespace nxa {

/// The variables that `choice` takes. Throws Error if a pattern to include or the kinds fit
/// nothing, or a chosen array cannot be read.
[[nodiscard]] std::set<std::string> chosen_names(const Group& group, const Choice& choice);

/// Those that are neither coordinates nor indices.
[[nodiscard]] std::set<std::string> data_names(const Group& group);

}  // namespace nxa
