#include "ops/label_index.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "nxa/variable.hpp"
#include "ops/agreement.hpp"
#include "ops/label_values.hpp"

namespace nxa::ops {
namespace {

constexpr int full_circle = 360;

std::string text_of(const Label& label) {
  return std::visit([](const auto& value) { return fmt::to_string(value); }, label);
}

}  // namespace

LabelIndex::LabelIndex(std::string axis, Expr coordinate, Matching matching)
    : axis_(std::move(axis)),
      coordinate_(std::move(coordinate)),
      matching_(matching),
      time_(time_units_of(coordinate_)),
      wraps_(is_longitude(coordinate_)),
      labels_(read(coordinate_)) {
  for (std::int64_t i = 0; i < std::ssize(labels_); ++i) {
    if (!std::isnan(labels_[i])) order_.push_back(i);
  }
  std::ranges::stable_sort(order_, {}, [&](std::int64_t i) { return labels_[i]; });
}

std::vector<LabelIndex::Number> LabelIndex::read(const Expr& values) {
  if (is_text(values)) fail("sel: the axis has numbers for labels, but the array is text");
  if (kind_of(values.dtype()) == Kind::complex) fail("sel: labels cannot be {}", values.dtype());
  const auto widened = [](const auto& all) { return std::vector<Number>(all.begin(), all.end()); };
  if (values.dtype() == Dtype::int64) return widened(elements_of<std::int64_t>(read_now(values)));
  if (values.dtype() == Dtype::uint64) return widened(elements_of<std::uint64_t>(read_now(values)));
  return widened(read_numbers(values));
}

LabelIndex::Number LabelIndex::rounded(Number number) const {
  const Dtype dtype = coordinate_.dtype();
  if (kind_of(dtype) != Kind::floating) return number;
  if (bits_of(dtype) >= 32)
    return dtype == Dtype::float32 ? Number(float(number)) : Number(double(number));
  const Array one = array_of(Dtype::float64, {}, std::vector{double(number)});
  const auto [narrow, lost_range] = cast_noting_range(one, dtype);
  return lost_range ? number : as_doubles(narrow)[0];
}

/// An hour is no exact fraction of a day, and each writer rounds it in its own way. A longitude is
/// rounded anew in each turn of the circle.
LabelIndex::Number LabelIndex::slack(Number number) const {
  if (wraps_) return full_circle * (coordinate_.dtype() == Dtype::float32 ? 0x1p-24 : 0x1p-51);
  if (!time_ || std::isinf(number)) return 0;
  return std::max<Number>(std::abs(number) * 0x1p-50, 0.5e-6 / time_->seconds);
}

LabelIndex::Ends LabelIndex::ends_of(const Label& label) const {
  const auto* text = std::get_if<std::string>(&label);
  if (text == nullptr) {
    if (time_)
      fail("sel: the labels of '{}' are dates; write one in quotes, as \"2020-07\"", axis_);
    const auto* whole = std::get_if<std::int64_t>(&label);
    const Number number = whole != nullptr ? Number(*whole) : Number(std::get<double>(label));
    return {number, number};
  }
  if (!time_) {
    fail("sel: the labels of '{}' are numbers{}, and '{}' is none", axis_,
         is_date(coordinate_)
             ? fmt::format(" of '{}', which nxa cannot take for dates", units_of(coordinate_))
             : "",
         *text);
  }
  const std::optional<TimeSpan> span = parse_date(*text, *time_);
  if (!span) {
    const std::string calendar = calendar_of(coordinate_);
    fail("sel: '{}' is no date of the {} calendar; write one as 2020-07-01T06:00", *text,
         calendar.empty() ? "standard" : calendar);
  }
  return {span->first, span->past, span->first == span->past};
}

bool LabelIndex::is_period(const Label& label) const {
  return matching_ == Matching::exact && !ends_of(label).holds_last;
}

std::optional<std::int64_t> LabelIndex::nearest_to(Number number) const {
  if (order_.empty() || std::isnan(number)) return std::nullopt;
  auto above =
      std::ranges::lower_bound(order_, number, {}, [&](std::int64_t i) { return labels_[i]; });
  if (above == order_.begin()) return *above;
  // Of two that are as near, xarray takes the greater.
  const bool is_below =
      above == order_.end() || number - labels_[above[-1]] < labels_[*above] - number;
  return is_below ? above[-1] : *above;
}

Hit LabelIndex::find_one(Number number, const std::string& text) const {
  std::vector<Number> shifts{0};
  if (wraps_ && !order_.empty() && std::isfinite(number)) {
    const Number turns = std::floor((number - labels_[order_[0]]) / full_circle);
    shifts.insert(shifts.end(), {turns * full_circle, (turns + 1) * full_circle});
  }
  std::optional<Hit> best;
  Number least = std::numeric_limits<Number>::infinity();
  for (const Number shift : shifts) {
    const Number wanted = rounded(number - shift);
    const std::optional<std::int64_t> index = nearest_to(wanted);
    if (!index || (best && std::abs(labels_[*index] - wanted) >= least)) continue;
    least = labels_[*index] == wanted ? 0 : std::abs(labels_[*index] - wanted);
    best = {*index, double(shift)};
  }
  if (!best || (matching_ == Matching::exact && least > slack(number))) {
    fail("sel: '{}' has no label {}; {}{}", axis_, text,
         what_is_near(number - (best ? best->shift : 0)),
         best ? ", and method=nearest takes the closest" : "");
  }
  const auto same = std::ranges::equal_range(order_, labels_[best->index], {},
                                             [&](std::int64_t i) { return labels_[i]; });
  if (same.size() > 1)
    fail("sel: '{}' has the label {} {} times; select by position", axis_, text_at(best->index),
         same.size());
  return *best;
}

std::vector<Hit> LabelIndex::find(const Label& label) const {
  if (is_period(label)) return find(LabelRange{label, label});
  return {find_one(ends_of(label).first, text_of(label))};
}

std::vector<Hit> LabelIndex::find(const Expr& labels) const {
  const Expr own = in_time_units_of(labels, coordinate_);
  if (const auto difference = units_difference(coordinate_, own))
    fail("sel: '{}' and its labels have the {}", axis_, *difference);
  if (time_ && !is_date(own))
    fail("sel: the labels of '{}' are dates, but the array has no units of time", axis_);
  const std::vector<Number> numbers = read(own);
  std::vector<Hit> hits;
  hits.reserve(numbers.size());
  for (const Number number : numbers) {
    const std::optional<DateTime> date =
        time_ ? date_time_of(double(number), *time_) : std::nullopt;
    hits.push_back(find_one(
        number, date ? iso_text(*date, date->second != 0) : fmt::to_string(double(number))));
  }
  return hits;
}

std::vector<Hit> LabelIndex::between(Ends ends) const {
  const Number first = rounded(ends.first) - slack(ends.first);
  const Number last = rounded(ends.last) + (ends.holds_last ? slack(ends.last) : -slack(ends.last));
  std::vector<Hit> hits;
  for (std::int64_t i = 0; i < std::ssize(labels_); ++i) {
    if (labels_[i] >= first && (ends.holds_last ? labels_[i] <= last : labels_[i] < last))
      hits.push_back({i});
  }
  return hits;
}

/// East from `low`. A meridian that the axis has twice comes once, or else at both ends.
std::vector<Hit> LabelIndex::around(Number low, Number high) const {
  if (high < low) high += std::ceil((low - high) / full_circle) * full_circle;
  std::map<Number, Hit> by_label;
  for (const std::int64_t i : order_) {
    Number shift = (std::floor((low - labels_[i]) / full_circle) - 1) * full_circle;
    for (int turn = 0; turn < 3 && labels_[i] < rounded(low - shift) - slack(low); ++turn)
      shift += full_circle;
    if (by_label.contains(labels_[i] + shift)) shift += full_circle;
    if (labels_[i] <= rounded(high - shift) + slack(high))
      by_label.emplace(labels_[i] + shift, Hit{i, double(shift)});
  }
  std::vector<Hit> hits;
  hits.reserve(by_label.size());
  for (const auto& [label, hit] : by_label) hits.push_back(hit);
  if (labels_.size() > 1 && labels_[1] < labels_[0]) std::ranges::reverse(hits);
  return hits;
}

std::vector<Hit> LabelIndex::find(const LabelRange& range) const {
  require_monotonic();
  constexpr Number inf = std::numeric_limits<Number>::infinity();
  Ends ends = range.high ? ends_of(*range.high) : Ends{inf, inf};
  ends.first = range.low ? ends_of(*range.low).first : -inf;
  const bool goes_around = wraps_ && std::isfinite(ends.first) && std::isfinite(ends.last);
  if (!goes_around && !time_ && ends.last < ends.first) std::swap(ends.first, ends.last);

  std::vector<Hit> hits = goes_around ? around(ends.first, ends.last) : between(ends);
  if (!hits.empty()) return hits;
  const std::string low = range.low ? text_of(*range.low) : "";
  fail("sel: '{}' has no label in {}; {}", axis_,
       range.low == range.high ? low : low + ":" + (range.high ? text_of(*range.high) : ""),
       what_is_near(range.low ? ends.first : ends.last));
}

void LabelIndex::require_monotonic() const {
  const bool rises = labels_.size() > 1 && labels_[0] < labels_[1];
  const auto out_of_order = std::ranges::adjacent_find(
      labels_, [&](Number a, Number b) { return !(rises ? a < b : a > b); });
  if (out_of_order == labels_.end()) return;
  const std::int64_t index = out_of_order - labels_.begin();
  fail("sel: a range needs the labels of '{}' in order, but {} at index {} is followed by {}",
       axis_, text_at(index), index, text_at(index + 1));
}

std::string LabelIndex::text_at(std::int64_t index) const {
  return label_texts(subscript(coordinate_, {index}))[0];
}

std::string LabelIndex::what_is_near(Number number) const {
  if (order_.empty()) return "it has none at all";
  const auto above =
      std::ranges::lower_bound(order_, number, {}, [&](std::int64_t i) { return labels_[i]; });
  if (above == order_.begin() || above == order_.end()) {
    return fmt::format("its labels run from {} to {}", text_at(order_.front()),
                       text_at(order_.back()));
  }
  return fmt::format("the nearest are {} and {}", text_at(above[-1]), text_at(*above));
}

}  // namespace nxa::ops
