#include "formats/attributes.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "array/dtype.hpp"
#include "array/fail.hpp"
#include "array/text.hpp"
#include "formats/attribute_meaning.hpp"
#include "formats/attribute_numbers.hpp"
#include "kernels/cast.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

struct Cast {
  Array numbers;
  bool lost_range = false;
};

Cast cast(const Array& numbers, Dtype dtype) {
  Array result(dtype, numbers.shape());
  const std::int64_t count = numbers.size();
  if (count == 0) return {result};

  const Claim source(numbers.buffer());
  const std::int64_t first = numbers.layout().offset();
  std::vector<std::byte> unpacked(is_sub_byte(numbers.dtype()) ? count : 0);
  const std::byte* from = unpacked.data();
  if (unpacked.empty()) {
    from = source.bytes().data() + first * width_of(numbers.dtype());
  } else {
    unpack_elements(source.bytes().data(), first, count, bits_of(numbers.dtype()), unpacked.data());
  }

  const Claim target(result.buffer());
  std::byte* to = target.writable_bytes().data();
  std::vector<std::byte> to_pack(is_sub_byte(dtype) ? count : 0);
  const CastKernel kernel(numbers.dtype(), dtype, Overflow::warn);
  const bool lost_range = kernel(from, to_pack.empty() ? to : to_pack.data(), count);
  if (!to_pack.empty()) pack_elements(to_pack.data(), 0, count, bits_of(dtype), to);
  return {result, lost_range};
}

bool is_any_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool packs(const Attribute& attribute) {
  if (is_any_of(attribute.name, {"scale_factor", "add_offset"})) return true;
  if (attribute.name == "_Unsigned") {
    const auto* text = std::get_if<std::string>(&attribute.value);
    return text == nullptr || lower_case(*text) != "false";
  }
  if (!marks_missing(attribute)) return false;
  const std::optional<Array> numbers = numbers_in(attribute.value);
  const auto is_nan = [](double number) { return std::isnan(number); };
  return numbers &&
         !std::ranges::all_of(elements_of<double>(cast(*numbers, Dtype::float64).numbers), is_nan);
}

}  // namespace

const Attribute* find_attribute(const Attributes& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

void set_attribute(Attributes& attributes, Attribute attribute) {
  const auto found = std::ranges::find(attributes, attribute.name, &Attribute::name);
  if (found == attributes.end()) {
    attributes.push_back(std::move(attribute));
  } else {
    *found = std::move(attribute);
  }
}

std::optional<Array> numbers_in(const Attribute::Value& value) {
  if (const auto* numbers = std::get_if<Array>(&value)) return *numbers;
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return std::nullopt;
  double number = 0;
  const char* end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, number);
  if (stop != end || error != std::errc()) return std::nullopt;
  return array_of(Dtype::float64, {}, std::vector{number});
}

Array cast_numbers(const Array& numbers, Dtype dtype) {
  const Cast result = cast(numbers, dtype);
  if (result.lost_range) fail("an attribute's {} values do not fit {}", numbers.dtype(), dtype);
  return result.numbers;
}

bool marks_missing(const Attribute& attribute) {
  return is_any_of(attribute.name, {"_FillValue", "missing_value"});
}

bool limits_values(const Attribute& attribute) {
  return is_any_of(attribute.name, {"valid_min", "valid_max", "valid_range"});
}

bool equal_numbers(const Array& a, const Array& b) {
  return elements_of<double>(cast(a, Dtype::float64).numbers) ==
         elements_of<double>(cast(b, Dtype::float64).numbers);
}

std::vector<std::string> match_dtype(Attributes& attributes, Dtype dtype) {
  std::vector<std::string> misfits;
  for (Attribute& attribute : attributes) {
    if (!marks_missing(attribute) && !limits_values(attribute)) continue;
    bool fits = false;
    if (const std::optional<Array> numbers = numbers_in(attribute.value)) {
      const Cast result = cast(*numbers, dtype);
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
