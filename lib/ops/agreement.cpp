#include "ops/agreement.hpp"

#include <algorithm>
#include <cmath>

#include "array/axes.hpp"
#include "attributes/attributes.hpp"
#include "attributes/time_units.hpp"
#include "attributes/units.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "kernels/loops.hpp"
#include "nxa/access.hpp"
#include "nxa/ops.hpp"
#include "ops/label_values.hpp"
#include "ops/state.hpp"
#include "ops/text.hpp"

namespace nxa::ops {
namespace {

std::string attribute_or_implied(const Expr& values, std::string_view name,
                                 std::string Implied::* implied) {
  std::string text = text_of(Variable(values).attributes(), name);
  if (text.empty()) text = implied_of(values).*implied;
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

std::optional<std::string> calendar_difference(const Expr& a, const Expr& b) {
  const auto name = [](const Expr& each) {
    return calendar_of(each).empty() ? "standard" : calendar_of(each);
  };
  const std::optional<Calendar> known = calendar_named(name(a));
  if (!is_date(a) || !is_date(b) || name(a) == name(b) ||
      (known && known == calendar_named(name(b)))) {
    return std::nullopt;
  }
  return fmt::format("calendars '{}' and '{}'", name(a), name(b));
}

/// The most by which rounding to its dtype, and a conversion, can have moved a time.
Expr rounding_of(const Expr& time) {
  const bool is_narrow = kind_of(time.dtype()) == Kind::floating && time.dtype() != Dtype::float64;
  return abs(cast(bare(time), Dtype::float64)) * (is_narrow ? 0x1p-24 : 0x1p-50);
}

Expr converted_times(const Expr& times, const TimeUnits& from, const TimeUnits& to) {
  if (from.months == 0 && to.months == 0) {
    const double shift = double(from.day - to.day) * 86'400 + (from.second - to.second);
    return (times * from.seconds + shift) / to.seconds;
  }
  const auto convert = [from, to](const std::byte* given, std::byte* result, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
      const std::optional<DateTime> instant = date_time_of(elements_at<double>(given)[i], from);
      elements_at<double>(result)[i] =
          instant ? time_of(instant->day, instant->second, to) : std::nan("");
    }
  };
  const auto text = [](const TimeUnits& units) {
    return fmt::format("{} s since {} {} in {}", units.seconds, units.day, units.second,
                       int(units.calendar));
  };
  return computed("times", graph::apply(node_of(times), Dtype::float64,
                                        fmt::format("{} as {}", text(from), text(to)), convert));
}

/// Decoding may fail where comparing the stored numbers does not, as for nanoseconds.
bool are_stored_alike(const Expr& a, const Expr& b) {
  const Packing* of_a = Variable(a).packing();
  const Packing* of_b = Variable(b).packing();
  return of_a != nullptr && of_b != nullptr && kind_of(of_a->dtype) == Kind::integer &&
         same_packing(*of_a, *of_b) && !units_difference(a, b);
}

Expr differ(const Expr& a, const Expr& b) {
  if (are_stored_alike(a, b))
    return meaning_of(a)->packed->numbers != meaning_of(b)->packed->numbers;
  const Expr converted = in_time_units_of(b, a);
  if (&converted.state() != &b.state()) {
    const double ratio = time_units_of(b)->seconds / time_units_of(a)->seconds;
    const Expr gap = abs(cast(bare(a), Dtype::float64) - bare(converted));
    return logical_or(gap > rounding_of(a) + rounding_of(b) * ratio,
                      isnan(bare(a)) != isnan(bare(b)));
  }
  const auto precision = [](const Expr& each) {
    return kind_of(each.dtype()) == Kind::floating ? bits_of(each.dtype()) : 128;
  };
  const Expr& narrower = precision(b) < precision(a) ? b : a;
  const auto rounded = [&](const Expr& each) {
    return precision(narrower) == 128 ? bare(each)
                                      : cast(bare(each), narrower.dtype(), Overflow::saturate);
  };
  return logical_and(rounded(a) != rounded(b), !logical_and(isnan(bare(a)), isnan(bare(b))));
}

std::string label_text(const Expr& coordinate, std::int64_t number) {
  return label_texts(subscript(flatten(coordinate), {number}))[0];
}

}  // namespace

std::string units_of(const Expr& values) {
  return attribute_or_implied(values, "units", &Implied::units);
}

std::string calendar_of(const Expr& values) {
  return attribute_or_implied(values, "calendar", &Implied::calendar);
}

bool is_date(const Expr& values) {
  return !is_text(values) && lower_case(units_of(values)).find(" since ") != std::string::npos;
}

bool is_longitude(const Expr& values) { return common_unit(units_of(values)) == "degrees_east"; }

std::optional<std::string> units_difference(const Expr& a, const Expr& b) {
  const std::string of_a = units_of(a);
  const std::string of_b = units_of(b);
  if (of_a.empty() || of_b.empty()) return std::nullopt;
  if (auto difference = calendar_difference(a, b)) return difference;
  if (common_unit(of_a).value_or(of_a) == common_unit(of_b).value_or(of_b) ||
      (time_units_of(a) && time_units_of(a) == time_units_of(b)))
    return std::nullopt;
  return fmt::format("units '{}' and '{}'", of_a, of_b);
}

void require_same_units(std::span<const Expr> operands) {
  if (operands.size() < 2) return;
  const auto first =
      std::ranges::find_if(operands, [](const Expr& each) { return !units_of(each).empty(); });
  for (auto other = first; other != operands.end(); ++other) {
    if (const auto difference = calendar_difference(*first, *other)) {
      fail("the {} do not mix; if these dates are the same in both, say so with attr(calendar=...)",
           *difference);
    }
    if (const auto difference = units_difference(*first, *other)) {
      fail(
          "the {} do not mix; convert one and say so with attr(units=...), or leave its attributes "
          "behind with bare",
          *difference);
    }
  }
}

Expr in_time_units_of(const Expr& values, const Expr& like) {
  const std::optional<TimeUnits> from = time_units_of(values);
  const std::optional<TimeUnits> to = from ? time_units_of(like) : std::nullopt;
  if (!to || from == to || from->calendar != to->calendar) return values;
  const Expr converted = converted_times(bare(cast(values, Dtype::float64)), *from, *to);
  Variable result = with_notes(converted, notes_after(values, Effect::represents));
  result.set_attribute("units", units_of(like));
  return result;
}

Expr as_instants_of(const Expr& values, const Expr& like) {
  Expr converted = in_time_units_of(values, like);
  if (&converted.state() == &values.state() || values.shape() != like.shape()) return converted;
  return with_notes(where(differ(like, values), bare(converted), cast(bare(like), Dtype::float64)),
                    converted.state().notes);
}

std::optional<std::string> label_difference(const Expr& a, const Expr& b) {
  if (a.shape() != b.shape())
    return fmt::format("in their shapes, {} and {}", a.shape(), b.shape());
  if (const auto difference = calendar_difference(a, b)) return "in their " + *difference;
  if (node_of(a) == node_of(b) || a.size() == 0) return std::nullopt;
  if (is_text(a) || is_text(b)) return text_difference(a, b);
  const bool are_convertible = time_units_of(a) && time_units_of(b);
  // Labels are often in words such as "level", which need not be the same.
  const bool are_known =
      (is_date(a) && is_date(b)) || (common_unit(units_of(a)) && common_unit(units_of(b)));
  if (are_known && !are_convertible && units_difference(a, b)) {
    return "in their " + *units_difference(a, b);
  }
  const Expr differs = flatten(differ(a, b));
  if (!get<bool>(read_now(any(differs)), {})) return std::nullopt;
  const auto first = get<std::int64_t>(read_now(argmax(differs)), {});
  return fmt::format("at {}, which is {} in one and {} in the other", unravel(first, a.shape()),
                     label_text(a, first), label_text(b, first));
}

void require_same_labels(const std::string& name, const Expr& a, const Expr& b) {
  if (const auto difference = label_difference(a, b)) {
    fail(
        "the coordinates '{}' differ {}; rename gives an axis another name, and bare drops all "
        "coordinates",
        name, *difference);
  }
}

}  // namespace nxa::ops
