#include "ops/text_index.hpp"

#include <algorithm>
#include <utility>

#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "ops/text.hpp"

namespace nxa::ops {

TextIndex::TextIndex(std::string axis, const Expr& coordinate, Matching matching)
    : axis_(std::move(axis)),
      lexicon_(text_in(coordinate)->lexicon),
      labels_(read_string_numbers(coordinate.rank() > 1 ? spelled_out(coordinate) : coordinate)) {
  if (matching != Matching::exact)
    fail("sel: the labels of '{}' are text, so none is nearest", axis_);
  for (std::int64_t index = 0; index < std::ssize(labels_); ++index) {
    const auto [place, is_new] = places_.emplace(labels_[index], index);
    if (!is_new) place->second = -1;
  }
}

Hit TextIndex::find_number(std::int64_t number) const {
  const auto found = places_.find(number);
  if (found != places_.end() && found->second >= 0) return {found->second};
  const std::string label = in_quotes(lexicon_->at(number));
  if (found != places_.end()) {
    fail("sel: '{}' has the label {} {} times; select by position", axis_, label,
         std::ranges::count(labels_, number));
  }
  BriefList known;
  for (const std::int64_t each : labels_) known.add(in_quotes(lexicon_->at(each)));
  fail("sel: '{}' has no label {}; it has {}", axis_, label,
       known.empty() ? "none at all" : known.text());
}

std::vector<Hit> TextIndex::find(const Label& label) const {
  const auto* string = std::get_if<std::string>(&label);
  if (string == nullptr) fail("sel: the labels of '{}' are text; write one in quotes", axis_);
  return {find_number(lexicon_->number_of(*string))};
}

std::vector<Hit> TextIndex::find(const LabelRange& range) const {
  const std::int64_t first = range.low ? find(*range.low)[0].index : 0;
  const std::int64_t last = range.high ? find(*range.high)[0].index : std::ssize(labels_) - 1;
  if (range.low && last < first)
    fail("sel: along '{}', the end of the range comes before its start", axis_);
  std::vector<Hit> hits;
  for (std::int64_t index = first; index <= last; ++index) hits.push_back({index});
  return hits;
}

std::vector<Hit> TextIndex::find(const Expr& labels) const {
  if (!is_text(labels))
    fail("sel: the labels of '{}' are text, but the array is {}", axis_, labels.dtype());
  std::vector<Hit> hits;
  for (const std::int64_t number : read_string_numbers(labels)) hits.push_back(find_number(number));
  return hits;
}

}  // namespace nxa::ops
