#include "app/report/print_value.hpp"

#include "app/report/print_array.hpp"
#include "app/report/terminal.hpp"
#include "base/text.hpp"
#include "group/each.hpp"

namespace nxa::app {
namespace {

/// Such an array is printed whole.
constexpr std::int64_t most_computed_ahead = 1000;

}  // namespace

void print_value(const Value& value, bool full, const Options& options) {
  if (const auto* variable = std::get_if<Variable>(&value))
    return print_array(*variable, full, options);

  Group group = std::get<Group>(value);
  require_readable(group);
  for (const std::string& name : group.coordinate_names()) group.variables.erase(name);
  const auto is_small = [](const Expr& values) {
    return values.size() <= most_computed_ahead && !is_text(values);
  };
  std::vector<Expr> small;
  for (const auto& [name, variable] : group.variables) {
    if (is_small(variable)) small.push_back(variable);
  }
  const std::vector<Array> computed = evaluate_all(small, options);

  auto next = computed.begin();
  for (const auto& [name, variable] : group.variables) {
    if (!name.empty()) print(printable(name) + (variable.values().rank() == 0 ? ": " : ":\n"));
    print_array(is_small(variable) ? Expr(*next++) : variable.values(), full, options);
  }
  if (group.input) group.input->finish();
}

}  // namespace nxa::app
