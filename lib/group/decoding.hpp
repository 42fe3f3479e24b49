// From stored arrays to the values that they mean.
#pragma once

#include "group/coordinates.hpp"

namespace nxa {

/// By its scales, if `find` has any for the array `name`; else by its attributes. Errors name the
/// way to its stored values.
[[nodiscard]] Variable decoded(const Variable& stored, const std::string& name,
                               const FindVariable& find);

/// As the public decoded(), where scales may lie `outside` the group.
[[nodiscard]] Group decoded(Group stored, const FindVariable& outside);

}  // namespace nxa
