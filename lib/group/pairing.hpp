// Which arrays of two files are compared with each other.
#pragma once

#include <string>
#include <vector>

#include "base/message.hpp"
#include "nxa/group.hpp"

namespace nxa {

/// The variables of one name in two groups. Null for a side that has none.
struct Match {
  std::string name;
  const Variable* a = nullptr;
  const Variable* b = nullptr;
};

/// Narrows both groups to what `selection` takes, and matches their variables by name. A pattern
/// need only fit one of them, and two single arrays match whatever their names.
///
/// Warns of objects that hold no numbers. Throws Error if nothing is left, if numbers cannot be
/// read, or if one array stands against many.
[[nodiscard]] std::vector<Match> pair_up(Group& a, Group& b, const Selection& selection,
                                         const Warn& warn);

}  // namespace nxa
