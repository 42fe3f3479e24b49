#include "group/packing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "attributes/conventions.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "nxa/ops.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

bool is_applied(const Attribute& attribute) { return marks_missing(attribute) || packs(attribute); }

bool needs_decoding(const Variable& stored) {
  if (kind_of(stored.values().dtype()) == Kind::complex) return has_packing(stored.attributes());
  return std::ranges::any_of(stored.attributes(), is_applied);
}

Dtype decoded_dtype(Dtype stored, const Attributes& attributes) {
  const bool has_wide_scaling = std::ranges::any_of(attributes, [](const Attribute& attribute) {
    const std::optional<Array> numbers = numbers_in(attribute.value);
    return scales_values(attribute) && numbers && bits_of(numbers->dtype()) == 64;
  });
  const bool is_narrow = bits_of(stored) <= 16 || stored == Dtype::float32;
  return is_narrow && !has_wide_scaling ? Dtype::float32 : Dtype::float64;
}

/// The dtype as which the stored bits are meant.
Dtype meant_dtype(Dtype stored, const Attributes& attributes) {
  const Attribute* flag = find_attribute(attributes, "_Unsigned");
  if (flag == nullptr || !packs(*flag) || kind_of(stored) != Kind::integer) return stored;
  return *std::ranges::find_if(all_dtypes, [&](Dtype dtype) {
    return kind_of(dtype) == Kind::integer && !is_signed(dtype) &&
           bits_of(dtype) == bits_of(stored);
  });
}

Array required_numbers(const Attribute& attribute) {
  const std::optional<Array> numbers = numbers_in(attribute.value);
  if (!numbers) fail("its {} is {}, not a number", attribute.name, to_json(attribute.value));
  return *numbers;
}

std::optional<double> one_number(const Attributes& attributes, std::string_view name) {
  const Attribute* attribute = find_attribute(attributes, name);
  if (attribute == nullptr) return std::nullopt;
  const std::vector<double> numbers = as_doubles(required_numbers(*attribute));
  if (numbers.size() != 1) fail("its {} holds {} numbers, not one", name, numbers.size());
  return numbers[0];
}

/// Each of the numbers, with rank 0.
std::vector<Array> each_of(const Array& numbers) {
  std::vector<Array> each;
  const Array list = *numbers.view(Reshape{{numbers.size()}});
  each.reserve(list.size());
  for (std::int64_t i = 0; i < list.size(); ++i) {
    each.push_back(*list.view(Slice{{i}, {1}, {1}})->view(Reshape{}));
  }
  return each;
}

/// The element that a missing value names, as it is meant. Nothing if no element can equal it.
std::optional<Array> mark_of(const Array& number, Dtype stored, Dtype meant) {
  const double value = as_doubles(number)[0];
  const bool is_whole = value == std::trunc(value);
  if (std::isnan(value) || (!is_whole && kind_of(stored) != Kind::floating)) return std::nullopt;
  // Under _Unsigned, writers spell the same bits as -1 or as 255.
  for (const Dtype dtype : {stored, meant}) {
    const auto [mark, lost_range] = cast_noting_range(number, dtype);
    if (!lost_range) return Array(meant, mark.layout(), mark.buffer());
  }
  return std::nullopt;
}

Expr constant_of(const Array& number) { return ops::computed("decode", graph::constant(number)); }

Expr decode_by(const Expr& numbers, const Attributes& attributes) {
  const Dtype stored = numbers.dtype();
  if (kind_of(stored) == Kind::complex) fail("it is {}, and only real numbers are packed", stored);
  const Dtype dtype = decoded_dtype(stored, attributes);
  const Expr meant = bitcast(numbers, meant_dtype(stored, attributes));
  const Expr widened = meant.dtype() == dtype ? meant : cast(meant, dtype);

  Expr values = widened;
  if (const auto scale = one_number(attributes, "scale_factor")) values = values * *scale;
  if (const auto offset = one_number(attributes, "add_offset")) values = values + *offset;
  for (const Attribute& attribute : attributes) {
    if (!marks_missing(attribute)) continue;
    for (const Array& number : each_of(required_numbers(attribute))) {
      const std::optional<Array> mark = mark_of(number, stored, meant.dtype());
      if (mark) values = where(meant == constant_of(*mark), not_a_number, values);
    }
  }
  return values;
}

}  // namespace

Expr decode(const Expr& numbers, const Packing& packing) {
  return decode_by(ops::with_notes(numbers, {}), packing.attributes);
}

Variable decoded(const Variable& stored) try {
  if (!needs_decoding(stored)) return stored;
  auto packing = std::make_shared<Packing>(Packing{stored.values().dtype()});
  Attributes others;
  for (const Attribute& each : stored.attributes()) {
    (is_applied(each) || limits_values(each) ? packing->attributes : others).push_back(each);
  }
  const Expr values = ops::with_notes(decode(stored, *packing), stored.values().state().notes);
  return ops::with_meaning(values, [&](ops::Meaning& meaning) {
    meaning.attributes = std::make_shared<const Attributes>(std::move(others));
    meaning.packed = {packing, ops::with_notes(stored, {})};
  });
} catch (const Error&) {
  rethrow_in("cannot unpack it");
}

Variable unpacked(const Variable& variable) {
  if (variable.packing() == nullptr) return variable;
  return ops::with_meaning(variable, [](ops::Meaning& meaning) { meaning.packed.reset(); });
}

bool warn_of_packing(const Variable& variable, std::string_view label, std::string_view action,
                     const Warn& warn) {
  std::vector<std::string_view> names;
  for (const Attribute& attribute : variable.attributes()) {
    if (packs(attribute)) names.emplace_back(attribute.name);
  }
  if (!names.empty()) {
    warn(compose("{}: {} the values as stored; {} applies {}", label, action, Setting::unpack,
                 fmt::join(names, ", ")));
  }
  return !names.empty();
}

}  // namespace nxa
