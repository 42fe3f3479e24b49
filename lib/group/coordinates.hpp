// Which arrays of a file label which others, by the CF conventions.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "nxa/group.hpp"

namespace nxa {

/// The file's variable of this full name, if there is one.
using FindVariable = std::function<std::optional<Variable>(const std::string& full_name)>;

/// `variable` with its coordinates: the arrays that are named like one of its axes, or by its
/// `coordinates` or `grid_mapping` attribute, and the `bounds` of those. They lie in its own group
/// or one above.
[[nodiscard]] Variable with_coordinates(const Variable& variable, const std::string& full_name,
                                        const FindVariable& find);

/// The same for each of a group's variables, among the others.
void attach_coordinates(Group& group);

}  // namespace nxa
