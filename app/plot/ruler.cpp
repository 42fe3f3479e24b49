#include "app/plot/ruler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/report/words.hpp"
#include "attributes/attributes.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "nxa/ops.hpp"
#include "nxa/variable.hpp"
#include "ops/agreement.hpp"
#include "ops/label_values.hpp"

namespace nxa::app {
namespace {

/// Enough for a northing in metres, and too few to show how a float32 was rounded.
constexpr int label_digits = 7;

std::string with_units(const std::string& name, const std::string& units) {
  if (units.empty()) return printable(name);
  return printable(name.empty() ? units : fmt::format("{} ({})", name, units));
}

/// By the marks of the CF conventions, or else by its name.
bool runs_north(const Expr& array, int axis) {
  const std::optional<Expr> coordinate = ops::index_of(array, axis);
  if (!coordinate) return false;
  const Attributes attributes = Variable(*coordinate).attributes();
  const std::string units = lower_case(ops::units_of(*coordinate));
  const std::string standard = text_of(attributes, "standard_name");
  const std::string name = lower_case(array.axis_names()[axis]);
  return (units.starts_with("degree") && (units.ends_with("north") || units.ends_with('n'))) ||
         standard.ends_with("latitude") || standard == "projection_y_coordinate" ||
         text_of(attributes, "axis") == "Y" || name == "lat" || name == "latitude";
}

/// Its first and last number, which may be one.
std::vector<double> ends_of(const Expr& coordinate) {
  const std::int64_t step = std::max<std::int64_t>(coordinate.size() - 1, 1);
  return ops::read_numbers(subscript(coordinate, {Range{.step = step}}));
}

/// As round_step, but one that divides a day, or whole days.
double round_seconds(double least) {
  constexpr double day = 86'400;
  for (const double seconds : {1, 10, 60, 600, 3600, 3 * 3600, 6 * 3600, 12 * 3600}) {
    if (seconds >= least) return seconds;
  }
  return day * round_step(std::max(least / day, 1.0));
}

}  // namespace

double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

Ruler::Ruler(const Expr& array, int axis)
    : extent_(array.shape()[axis]), coordinate_(ops::index_of(array, axis)) {
  const bool shows_units = coordinate_ && !ops::time_units_of(*coordinate_);
  title_ = with_units(array.axis_names()[axis], shows_units ? ops::units_of(*coordinate_) : "");
}

Ruler::Marks Ruler::round_marks(double least) const {
  least = std::max(least, 1.0);
  const Marks by_index{.step = static_cast<std::int64_t>(round_step(least))};
  if (!coordinate_ || is_text(*coordinate_) || extent_ == 1) return by_index;
  const std::vector<double> ends = ends_of(*coordinate_);
  const double each = (ends.back() - ends.front()) / static_cast<double>(extent_ - 1);
  const std::optional<TimeUnits> time = ops::time_units_of(*coordinate_);
  const double apart = least * std::abs(each);
  const double round =
      time ? round_seconds(apart * time->seconds) / time->seconds : round_step(apart);
  const double step = round / std::abs(each);
  if (!(step < static_cast<double>(extent_))) return by_index;  // Or if it is NaN.

  const double start = ends.front() + (time ? time->second / time->seconds : 0);
  const double rounds = (each > 0 ? start : -start) / round;
  const std::int64_t whole = std::max<std::int64_t>(std::llround(step), 1);
  return {std::llround((std::ceil(rounds) - rounds) * step) % whole, whole};
}

std::vector<std::string> Ruler::labels(Marks marks) const {
  std::vector<std::string> texts;
  if (!coordinate_) {
    for (std::int64_t index = marks.first; index < extent_; index += marks.step) {
      texts.push_back(grouped(index));
    }
    return texts;
  }
  const Expr chosen = subscript(*coordinate_, {Range{.start = marks.first, .step = marks.step}});
  if (ops::time_units_of(chosen) || kind_of(chosen.dtype()) != Kind::floating) {
    return ops::label_texts(chosen);
  }
  for (const double number : ops::read_numbers(chosen)) {
    texts.push_back(rounded(number, label_digits));
  }
  return texts;
}

std::vector<std::string> Ruler::end_labels() const {
  return labels({.step = std::max<std::int64_t>(extent_ - 1, 1)});
}

std::string title_of_values(const Expr& array) {
  const std::string units = ops::units_of(array);
  return units.empty() ? "" : with_units(last_part(Variable(array).name()), units);
}

Expr with_north_up(const Expr& array) {
  if (array.rank() < 2) return array;
  Dims order{1, 0};
  if (array.rank() == 3) order.push_back(2);
  const bool is_sideways = runs_north(array, 1) && !runs_north(array, 0);
  Expr map = is_sideways ? permute(array, order) : array;
  if (!runs_north(map, 0)) return map;
  const std::vector<double> ends = ends_of(*ops::index_of(map, 0));
  return ends.front() < ends.back() ? flip(map, {0}) : map;
}

}  // namespace nxa::app
