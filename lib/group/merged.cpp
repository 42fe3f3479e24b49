// Uniting groups.
#include "base/fail.hpp"
#include "group/each.hpp"
#include "ops/agreement.hpp"

namespace nxa {

void require_equal(const Variable& first, const Variable& other, const std::string& label,
                   std::string_view why) {
  std::optional<std::string> difference = ops::label_difference(first, other);
  if (!difference && !ops::is_date(first)) {
    if (const auto units = ops::units_difference(first, other)) difference = "in their " + *units;
  }
  if (difference)
    fail("{}: {}, but it and that of an earlier input differ {}", label, why, *difference);
}

Group merged(Group a, const Group& b) {
  for (const auto& [name, object] : b.carried) {
    if (!a.carried.contains(name)) fail_unreadable(b.label(name), object);
  }
  for (const auto& [name, variable] : b.variables) {
    const auto [first, is_new] = a.variables.emplace(name, variable);
    if (!is_new) require_equal(first->second, variable, b.label(name), "it can be there only once");
  }
  a.subgroups.insert(b.subgroups.begin(), b.subgroups.end());
  return a;
}

}  // namespace nxa
