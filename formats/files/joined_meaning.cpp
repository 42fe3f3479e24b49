#include "formats/files/joined_meaning.hpp"

#include <algorithm>
#include <cmath>

#include "attributes/conventions.hpp"
#include "base/fail.hpp"
#include "group/packing.hpp"
#include "group/scaling.hpp"
#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/text.hpp"

namespace nxa {
namespace {

/// Has no tie to a file.
ops::Meaning without_packing(const Expr& values) {
  ops::Meaning meaning = *ops::meaning_of(values);
  meaning.packed.reset();
  return meaning;
}

Expr with_only(const Expr& values, const ops::Meaning& meaning) {
  return ops::with_notes(values, {nullptr, std::make_shared<const ops::Meaning>(meaning)});
}

JoinedMeaning::Decode decoder_of(const Variable& input, const JoinedMeaning::Keep& keep) {
  if (const ops::Scale* stored = scale_of(input)) {
    const ops::Scale scale{keep(stored->factors), stored->suffix, stored->block};
    return [scale](const Expr& weights) { return decode(weights, scale); };
  }
  if (input.packing() == nullptr) return {};
  return [packing = *input.packing()](const Expr& numbers) { return decode(numbers, packing); };
}

void require_same_grid(const Expr& first, const Expr& other, int axis) try {
  std::ignore = ops::joined_labels(std::array{first, other}, axis);
  const std::string name = first.axis_names()[axis];
  const bool is_shared = !name.empty() && name == other.axis_names()[axis];
  if (is_shared && first.coordinates().contains(name) != other.coordinates().contains(name)) {
    fail("only one of it and the first input has the coordinate '{}'", name);
  }
} catch (const Error& error) {
  fail("{}; to join all the same, leave it out with {}", error.message(), Setting::exclude);
}

}  // namespace

JoinedMeaning::Decode JoinedMeaning::add(const Variable& input) {
  if (labelled_.empty()) {
    meaning_ = without_packing(input);
    if (input.packing() != nullptr) packing_ = ops::meaning_of(input)->packed->packing;
  }
  meaning_.text = ops::joined_text(meaning_.text, ops::meaning_of(input)->text);
  if (!measured_ && !ops::units_of(input).empty())
    measured_ = with_only(zeros({}), without_packing(input));
  const Expr first = measured_.value_or(zeros({}));
  const Expr converted = ops::in_time_units_of(input, first);
  ops::require_same_units(std::array{first, converted});
  add_labels(input);
  keep_what_is_shared(input);
  has_nat_ = has_nat_ || (ops::is_masked(input) && ops::may_hold_nat(input));

  const Packing* own = input.packing();
  const bool is_converted = node_of(converted) != node_of(input);
  are_alike_ =
      are_alike_ && !is_converted && scale_of(input) == nullptr &&
      (own != nullptr && packing_ ? ops::same_packing(*own, *packing_) : own == packing_.get());

  Decode decode = decoder_of(input, keep_);
  if (!is_converted) return decode;
  return [decode, first, meaning = without_packing(input)](const Expr& numbers) {
    return ops::in_time_units_of(with_only(decode ? decode(numbers) : numbers, meaning), first);
  };
}

void JoinedMeaning::add_labels(const Expr& input) {
  Expr labelled = ops::with_notes(zeros(input.shape()), {ops::labels_of(input), nullptr});
  if (stack_) labelled = unsqueeze(labelled, {axis_});
  if (!labelled_.empty()) require_same_grid(labelled_[0], labelled, axis_);
  if (!ops::labels_of(labelled)) return labelled_.push_back(labelled);

  ops::Labels labels{ops::labels_of(labelled)->axes};
  for (ops::Coordinate coordinate : ops::labels_of(labelled)->coordinates) {
    const bool is_joined = coordinate.is_scalar() || ops::place_of(coordinate.axes, axis_);
    if (!labelled_.empty()) {
      const bool was_compared =
          !is_joined && ops::find_coordinate(ops::labels_of(labelled_[0]), coordinate) != nullptr;
      if (was_compared) continue;
      coordinate.values = with_numbers(coordinate.values, keep_(numbers_of(coordinate.values)));
    }
    labels.coordinates.push_back(std::move(coordinate));
  }
  labelled_.push_back(ops::with_labels(labelled, std::move(labels)));
}

void JoinedMeaning::keep_what_is_shared(const Variable& input) {
  if (input.name() != meaning_.name) meaning_.name.clear();
  meaning_.masked = meaning_.masked || ops::is_masked(input);
  if (!meaning_.attributes) return;

  const auto is_false = [&](const Attribute& attribute) {
    if (!packs(attribute) && attribute.name != "actual_range") return false;
    const Attribute* other = find_attribute(input.attributes(), attribute.name);
    return other == nullptr || to_json(attribute.value) != to_json(other->value);
  };
  if (std::ranges::none_of(*meaning_.attributes, is_false)) return;
  Attributes attributes = *meaning_.attributes;
  std::erase_if(attributes, is_false);
  meaning_.attributes = std::make_shared<const Attributes>(std::move(attributes));
}

Variable JoinedMeaning::result(const Expr& joined, Encoding encoding) const {
  auto meaning = std::make_shared<ops::Meaning>(meaning_);
  meaning->encoding.chunks = std::move(encoding.chunks);
  meaning->encoding.stored_bytes = encoding.stored_bytes;
  meaning->encoded_shape = joined.shape();
  if (are_alike_ && packing_) meaning->packed = {packing_, joined};
  // Beside times in other units, those in int64 have become floats.
  const bool widens_nat = has_nat_ && joined.dtype() == Dtype::float64;
  const Expr numbers = widens_nat ? where(joined == -0x1p63, std::nan(""), joined) : joined;
  return with_numbers(
      ops::with_notes(numbers, {ops::joined_labels(labelled_, axis_), std::move(meaning)}),
      numbers);
}

}  // namespace nxa
