// What the jobs on every member of a group share.
#pragma once

#include <functional>
#include <string>

#include "nxa/group.hpp"

namespace nxa {

struct ChangeMember {
  std::function<bool(const std::string& name, const Variable& variable)> applies;
  std::function<Variable(const std::string& name, const Variable& variable)> apply;
  bool keeps_links = true;  ///< Not if the change depends on the name.
};

/// One variable under several names, as links give, is changed once and so stays one. Errors name
/// the variable.
void change_each(Group& group, const ChangeMember& change);

/// Reads both. `label` names the other, and `why` says why they must be.
void require_equal(const Variable& first, const Variable& other, const std::string& label,
                   std::string_view why);

/// For numbers that a job needs, and that nxa does not read.
[[noreturn]] void fail_unreadable(const std::string& label, const Carried& object);

/// Throws Error if the group has such numbers.
void require_readable(const Group& group);

}  // namespace nxa
