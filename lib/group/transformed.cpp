// Changing some of a group's variables, one at a time.
#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/bundle.hpp"
#include "group/choice.hpp"

namespace nxa {
namespace {

std::string with_name_for_stars(std::string_view key, const std::string& name) {
  std::string result;
  for (const char c : key) result += c == '*' ? name : std::string(1, c);
  return result;
}

}  // namespace

Group transformed(Group group, const Choice& choice,
                  const std::function<Value(const Variable&)>& change) {
  Bundle bundle(std::move(group), choice);
  std::map<const Expr::State*, Group> replacements;
  bundle.change_chosen([&](const std::string& /*name*/, const Variable& variable) {
    Value result = change(variable);
    if (const auto* changed = std::get_if<Variable>(&result)) return *changed;
    replacements.emplace(&variable.values().state(), std::get<Group>(std::move(result)));
    return variable;
  });

  std::map<std::string, const Group*> replaced;
  for (const auto& [name, variable] : bundle.group().variables) {
    const auto found = replacements.find(&variable.values().state());
    if (found != replacements.end() && bundle.is_chosen(name))
      replaced.emplace(name, &found->second);
  }
  for (const auto& [name, parts] : replaced) bundle.erase_members(name);
  for (const auto& [name, parts] : replaced) {
    const std::string own = name.empty() ? "data" : last_part(name);
    for (const std::string& key : data_names(*parts)) {
      bundle.add(join_names(parent_name(name), with_name_for_stars(key, own)),
                 parts->variables.at(key));
    }
  }
  return std::move(bundle).settled();
}

}  // namespace nxa
