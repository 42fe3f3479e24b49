#include "attributes/conventions.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "attributes/numbers.hpp"
#include "base/text.hpp"

namespace nxa {
namespace {

bool is_any_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

/// `a` packs. A float32 that has passed through JSON keeps its digits, but not its value.
bool packs_alike(const Attribute& a, const Attribute& b) {
  if (a.name == "_Unsigned") return packs(b);
  const std::optional<Array> of_a = numbers_in(a.value);
  const std::optional<Array> of_b = numbers_in(b.value);
  return (of_a && of_b && equal_numbers(*of_a, *of_b)) || to_json(a.value) == to_json(b.value);
}

}  // namespace

bool marks_missing(const Attribute& attribute) {
  return is_any_of(attribute.name, {"_FillValue", "missing_value"});
}

bool limits_values(const Attribute& attribute) {
  return is_any_of(attribute.name, {"valid_min", "valid_max", "valid_range"});
}

bool scales_values(const Attribute& attribute) {
  return is_any_of(attribute.name, {"scale_factor", "add_offset"});
}

bool packs(const Attribute& attribute) {
  if (scales_values(attribute)) return true;
  if (attribute.name == "_Unsigned") {
    const auto* text = std::get_if<std::string>(&attribute.value);
    return text == nullptr || lower_case(*text) != "false";
  }
  if (!marks_missing(attribute)) return false;
  const std::optional<Array> numbers = numbers_in(attribute.value);
  const auto is_nan = [](double number) { return std::isnan(number); };
  return numbers && !std::ranges::all_of(as_doubles(*numbers), is_nan);
}

bool equal_numbers(const Array& a, const Array& b) { return as_doubles(a) == as_doubles(b); }

std::vector<std::string> packing_differences(const Attributes& a, const Attributes& b) {
  std::vector<std::string> names;
  for (const auto& [own, others] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    for (const Attribute& attribute : *own) {
      if (!packs(attribute) || std::ranges::count(names, attribute.name) > 0) continue;
      const Attribute* other = find_attribute(*others, attribute.name);
      if (other == nullptr || !packs_alike(attribute, *other)) names.push_back(attribute.name);
    }
  }
  return names;
}

std::vector<std::string> match_dtype(Attributes& attributes, Dtype dtype) {
  std::vector<std::string> misfits;
  for (Attribute& attribute : attributes) {
    if (!marks_missing(attribute) && !limits_values(attribute)) continue;
    bool fits = false;
    if (const std::optional<Array> numbers = numbers_in(attribute.value)) {
      const CastNumbers result = cast_noting_range(*numbers, dtype);
      attribute.value = result.numbers;
      // As a boolean, any other number would mark all that is true.
      fits = kind_of(dtype) == Kind::boolean ? equal_numbers(*numbers, result.numbers)
                                             : !result.lost_range;
    }
    if (!fits) misfits.push_back(attribute.name);
  }
  return misfits;
}

bool has_packing(const Attributes& attributes) { return std::ranges::any_of(attributes, packs); }

bool loses_unsigned(const Attributes& attributes, Dtype from, Dtype to) {
  const Attribute* flag = find_attribute(attributes, "_Unsigned");
  return flag != nullptr && packs(*flag) && to != from && kind_of(from) == Kind::integer &&
         is_signed(from);
}

}  // namespace nxa
