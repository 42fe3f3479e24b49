#include "ops/meaning.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "attributes/attributes.hpp"
#include "attributes/conventions.hpp"
#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/state.hpp"
#include "ops/text.hpp"

namespace nxa::ops {
namespace {

bool is_stale(const Attribute& attribute, Effect effect, bool keeps_units) {
  if (attribute.name == "actual_range") return effect > Effect::reorders;
  if (limits_values(attribute)) return effect > Effect::casts;
  if (attribute.name == "units") return !keeps_units;
  return (attribute.name == "standard_name" || attribute.name == "long_name") &&
         effect > Effect::represents;
}

/// The same pointer if all of it stays.
MeaningPtr without_stale(const MeaningPtr& meaning, Effect effect, bool keeps_units) {
  const auto goes = [&](const Attribute& each) { return is_stale(each, effect, keeps_units); };
  if (!meaning->attributes || std::ranges::none_of(*meaning->attributes, goes)) return meaning;
  Attributes attributes = *meaning->attributes;
  std::erase_if(attributes, goes);
  auto result = std::make_shared<Meaning>(*meaning);
  result->attributes = std::make_shared<const Attributes>(std::move(attributes));
  return result;
}

MeaningPtr with_packed(const MeaningPtr& meaning, std::optional<Packed> packed) {
  if (!meaning->packed && !packed) return meaning;
  auto result = std::make_shared<Meaning>(*meaning);
  result->packed = std::move(packed);
  return result;
}

/// The sum or difference of two dates is no date.
bool adds_in_same_units(std::span<const Expr> operands) {
  const auto has_units = [](const Expr& operand) { return !units_of(operand).empty(); };
  return std::ranges::all_of(operands, has_units) && !is_date(operands[0]);
}

const MeaningPtr& leading_meaning(std::span<const Expr> operands) {
  const auto has_one = [](const Expr& operand) { return meaning_of(operand) != nullptr; };
  const auto leads = [&](const Expr& operand) {
    return has_one(operand) && kind_of(operand.dtype()) != Kind::boolean;
  };
  auto found = std::ranges::find_if(operands, leads);
  if (found == operands.end()) found = std::ranges::find_if(operands, has_one);
  return meaning_of(found == operands.end() ? operands[0] : *found);
}

}  // namespace

const MeaningPtr& meaning_of(const Expr& expr) { return expr.state().notes.meaning; }

Expr with_meaning(const Expr& expr, const std::function<void(Meaning&)>& change) {
  auto meaning =
      meaning_of(expr) ? std::make_shared<Meaning>(*meaning_of(expr)) : std::make_shared<Meaning>();
  change(*meaning);
  return with_notes(expr, {labels_of(expr), std::move(meaning)});
}

const Implied& implied_of(const Expr& expr) {
  static const Implied nothing;
  return meaning_of(expr) && meaning_of(expr)->implied ? *meaning_of(expr)->implied : nothing;
}

Expr with_implied(const Expr& expr, Implied implied) {
  return with_meaning(expr, [&](Meaning& meaning) {
    meaning.implied = std::make_shared<const Implied>(std::move(implied));
  });
}

MeaningPtr moved_meaning(const Expr& operand, Effect effect,
                         const std::function<Expr(const Expr&)>& move) {
  const MeaningPtr& meaning = meaning_of(operand);
  if (!meaning) return nullptr;
  std::optional<Packed> packed = meaning->packed;
  if (packed && packed->scale) packed.reset();
  if (packed) packed->numbers = move(packed->numbers);
  return with_missing(
      with_packed(without_stale(meaning, effect, /*keeps_units=*/true), std::move(packed)),
      meaning->missing ? std::optional(move(*meaning->missing)) : std::nullopt);
}

MeaningPtr derived_meaning(std::span<const Expr> operands, Effect effect) {
  std::ranges::for_each(operands, refuse_text);
  MeaningPtr meaning = leading_meaning(operands);
  if (!meaning) return nullptr;
  if (effect <= Effect::adds) require_same_units(operands);
  const bool keeps_units =
      effect == Effect::adds ? adds_in_same_units(operands) : effect <= Effect::represents;
  meaning = with_missing(with_packed(without_stale(meaning, effect, keeps_units), {}), {});
  if (meaning->masked || std::ranges::none_of(operands, is_masked)) return meaning;
  auto masked = std::make_shared<Meaning>(*meaning);
  masked->masked = true;
  return masked;
}

MeaningPtr elementwise_meaning(std::span<const Expr> operands, Effect effect, Dtype dtype,
                               const Dims& shape) {
  std::optional<Expr> missing;
  for (const Expr& operand : operands) {
    const bool nan_tells =
        kind_of(dtype) >= Kind::floating && kind_of(operand.dtype()) >= Kind::floating;
    const std::optional<Expr> own = nan_tells ? std::nullopt : missing_of(operand);
    if (own) missing = missing ? logical_or(*missing, *own) : *own;
  }
  if (missing && missing->shape() != shape) missing = broadcast(*missing, shape);
  return with_missing(derived_meaning(operands, effect), std::move(missing));
}

MeaningPtr assembled_meaning(std::span<const Expr> operands, const Assemble& assemble) {
  MeaningPtr meaning = derived_meaning(operands, Effect::represents);
  const auto tracks = [](const Expr& each) {
    return meaning_of(each) && meaning_of(each)->missing;
  };
  if (std::ranges::none_of(operands, tracks)) return meaning;
  std::vector<Expr> parts;
  for (const Expr& operand : operands) {
    parts.push_back(missing_of(operand).value_or(zeros(operand.shape(), Dtype::boolean)));
  }
  return with_missing(meaning, assemble(parts));
}

MeaningPtr joined_meaning(std::span<const Expr> operands, const Assemble& join) {
  if (const auto text = std::ranges::find_if(operands, is_text); text != operands.end()) {
    auto joined = std::make_shared<Meaning>(*meaning_of(*text));
    for (const Expr& each : operands)
      joined->text =
          joined_text(joined->text, is_text(each) ? meaning_of(each)->text : std::nullopt);
    return joined;
  }
  MeaningPtr meaning = assembled_meaning(operands, join);
  const Packing* first = Variable(operands[0]).packing();
  std::vector<Expr> numbers;
  for (const Expr& operand : operands) {
    const Packing* own = Variable(operand).packing();
    if (own == nullptr || !same_packing(*first, *own) || meaning_of(operand)->packed->scale)
      return meaning;
    numbers.push_back(meaning_of(operand)->packed->numbers);
  }
  return with_packed(meaning, Packed{meaning_of(operands[0])->packed->packing, join(numbers)});
}

bool may_hold_nat(const Expr& expr) {
  return expr.dtype() == Dtype::int64 &&
         (is_date(expr) ||
          text_of(Variable(expr).attributes(), "dtype").starts_with("timedelta64"));
}

bool is_masked(const Expr& expr) { return meaning_of(expr) && meaning_of(expr)->masked; }

std::optional<Expr> missing_of(const Expr& expr) {
  if (!is_masked(expr)) return std::nullopt;
  if (kind_of(expr.dtype()) >= Kind::floating) return isnan(bare(expr));
  if (meaning_of(expr)->missing || !may_hold_nat(expr)) return meaning_of(expr)->missing;
  return bare(expr) == std::numeric_limits<std::int64_t>::min();
}

std::optional<Expr> gaps_in(const Expr& expr) {
  return kind_of(expr.dtype()) >= Kind::floating ? isnan(bare(expr)) : missing_of(expr);
}

MeaningPtr with_missing(const MeaningPtr& meaning, std::optional<Expr> missing) {
  if (!meaning || (!meaning->missing && !missing)) return meaning;
  auto result = std::make_shared<Meaning>(*meaning);
  result->missing = std::move(missing);
  return result;
}

MeaningPtr unmasked(const MeaningPtr& meaning) {
  if (!meaning || !meaning->masked) return meaning;
  auto result = std::make_shared<Meaning>(*meaning);
  result->masked = false;
  result->missing.reset();
  return result;
}

MeaningPtr counted_meaning(const Expr& operand) {
  return unmasked(derived_meaning({&operand, 1}, Effect::transforms));
}

bool same_packing(const Packing& a, const Packing& b) {
  const auto is_in_b = [&](const Attribute& attribute) {
    const Attribute* other = find_attribute(b.attributes, attribute.name);
    return other != nullptr && same_value(attribute.value, other->value);
  };
  return a.dtype == b.dtype && a.attributes.size() == b.attributes.size() &&
         std::ranges::all_of(a.attributes, is_in_b);
}

}  // namespace nxa::ops
