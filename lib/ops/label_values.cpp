#include "ops/label_values.hpp"

#include <algorithm>

#include "attributes/attributes.hpp"
#include "attributes/numbers.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "kernels/number_text.hpp"
#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/labels.hpp"
#include "ops/text.hpp"

namespace nxa::ops {

std::optional<Expr> index_of(const Expr& array, int axis) {
  const LabelsPtr& labels = labels_of(array);
  if (!labels) return std::nullopt;
  std::optional<Expr> scale;
  for (const Coordinate& each : labels->coordinates) {
    if (each.axes != AxisMap{axis}) continue;
    if (last_part(each.path) == labels->axes[axis].name) return each.values;
    if (!scale && each.role == Coordinate::Role::axis) scale = each.values;
  }
  return scale;
}

std::optional<Expr> names_along(const Expr& array, int axis) {
  std::optional<Expr> names;
  for (const Coordinate& each : copy_of_labels(array).coordinates) {
    if (!is_text(each.values) || !labels_only(each, axis)) continue;
    const bool identifies =
        last_part(each.path) == labels_of(array)->axes[axis].name ||
        find_attribute(Variable(each.values).attributes(), "cf_role") != nullptr;
    if (!names || identifies) names = each.values;
  }
  return names;
}

std::optional<TimeUnits> time_units_of(const Expr& values) {
  if (is_text(values)) return std::nullopt;
  return parse_time_units(units_of(values), calendar_of(values));
}

Array read_now(const Expr& values) { return evaluate(values, label_reading()); }

std::vector<double> read_numbers(const Expr& values) { return as_doubles(read_now(values)); }

std::vector<std::string> label_texts(const Expr& coordinate) {
  if (is_text(coordinate)) {
    std::vector<std::string> strings = strings_of(coordinate);
    for (std::string& string : strings) string = printable(string);
    return strings;
  }
  const Array numbers = read_now(flatten(bare(coordinate)));
  std::vector<std::optional<DateTime>> instants(numbers.size());
  if (const std::optional<TimeUnits> units = time_units_of(coordinate)) {
    std::ranges::transform(as_doubles(numbers), instants.begin(),
                           [&](double time) { return date_time_of(time, *units); });
  }
  const bool with_time =
      std::ranges::any_of(instants, [](const auto& each) { return each && each->second != 0; });

  std::vector<std::string> texts;
  texts.reserve(instants.size());
  for (std::int64_t i = 0; i < numbers.size(); ++i) {
    const std::optional<DateTime>& instant = instants[i];
    texts.push_back(instant ? iso_text(*instant, with_time)
                            : nested_list(*numbers.view(Slice{{i}, {1}, {1}})->view(Reshape{}),
                                          NumberStyle::plain));
  }
  return texts;
}

}  // namespace nxa::ops
