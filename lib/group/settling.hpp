// Making a file's arrays of variables that each carry their own coordinates.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "group/coordinates.hpp"

namespace nxa {

/// Arrays and other objects that will share a file, by their full names.
struct Tenants {
  std::map<std::string, Variable> variables;
  std::map<std::string, Carried> carried;
};

/// What a file holds that is added to.
struct Existing {
  FindVariable find;  ///< Not set if there is no such file.

  /// The extents of the named axes of a group's arrays, by each array's full name.
  std::function<std::map<std::string, std::map<std::string, std::int64_t>>(
      const std::string& group)>
      axes_in;
};

struct Settling {
  /// Where the coordinate of this full name in its own file belongs, for the array `user`. Nothing
  /// if it is to stay out.
  std::function<std::optional<std::string>(const std::string& path, const std::string& user)> place;

  Existing existing;

  /// Whether attributes go on naming the coordinates that stay out, which may yet come back.
  bool keeps_references = false;
};

/// Adds each variable's coordinates as arrays, unless equal ones are there. Where variables
/// disagree about an axis, those that were changed get a new one, such as "time_2". Attributes that
/// name coordinates are brought up to date. Reads coordinates, to compare them.
///
/// Throws Error if one disagrees with an existing one.
void settle_coordinates(Tenants& tenants, const Settling& how);

}  // namespace nxa
