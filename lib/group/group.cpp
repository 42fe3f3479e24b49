#include "nxa/group.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/each.hpp"

namespace nxa {

bool Group::is_array() const {
  return variables.size() == 1 && variables.contains("") && subgroups.empty();
}

std::string Group::full_name(std::string_view member) const { return join_names(name, member); }

std::string Group::label(std::string_view member) const {
  return input ? input->label(full_name(member)) : full_name(member);
}

void change_each(Group& group, const ChangeMember& change) {
  // Each key's expression is kept, so that no other takes its address.
  std::unordered_map<const Expr::State*, std::pair<Variable, Variable>> changed;
  for (auto& [name, variable] : group.variables) {
    const Expr::State* state = &variable.values().state();
    try {
      if (!change.applies(name, variable)) continue;
      if (const auto known = changed.find(state); known != changed.end()) {
        variable = known->second.second;
        continue;
      }
      Variable result = change.apply(name, variable);
      if (change.keeps_links && variable.values().is_shared())
        changed.emplace(state, std::pair(variable, result));
      variable = std::move(result);
    } catch (const Error&) {
      rethrow_in(group.label(name));
    }
  }
}

void fail_unreadable(const std::string& label, const Carried& object) {
  fail("{}: cannot read it: {}; leave it out with {}", label, object.reason, Setting::exclude);
}

void require_readable(const Group& group) {
  for (const auto& [name, object] : group.carried) {
    if (!object.numeric) continue;
    fail("{}: cannot read it: {}{}", group.label(name), object.reason,
         group.variables.empty() ? "" : compose("; {} leaves it out", Setting::exclude));
  }
}

}  // namespace nxa
