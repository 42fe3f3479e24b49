// Choosing a group's members by name, beyond the public Selection.
#pragma once

#include <span>
#include <string>

#include "base/message.hpp"
#include "nxa/group.hpp"

namespace nxa {

/// As subset(), but the patterns need not fit anything.
[[nodiscard]] Group filtered(Group group, const Selection& selection);

/// With no other variable, if just one is data. Text counts only where no numbers do.
[[nodiscard]] Group with_data_alone(Group group);

/// Whether the pattern fits a variable or a carried object.
[[nodiscard]] bool fits_an_array(const Group& group, const std::string& pattern);

/// Throws Error unless each of the patterns does. They are the values of `setting`.
void require_matches(const Group& group, std::span<const std::string> patterns, Setting setting);

/// Warns of each that does not. A misspelt one would let a cast reach the very arrays that it was
/// to spare.
void warn_of_idle(const Group& group, std::span<const std::string> patterns, Setting setting,
                  const Warn& warn);

}  // namespace nxa
