#include "formats/zarr/attributes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "array/dtype.hpp"
#include "attributes/conventions.hpp"
#include "attributes/json_text.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "formats/zarr/elements.hpp"

namespace nxa::zarr {
namespace {

bool is_fill_attribute(const Attribute& attribute) { return attribute.name == "_FillValue"; }

/// Whether it should have its array's dtype.
bool follows_array(const Attribute& attribute) {
  return marks_missing(attribute) || limits_values(attribute);
}

/// Readers take a JSON number for a float64, and float32's 0.01 is not float64's.
Attribute::Value with_wide_floats(const Attribute::Value& value) {
  const auto* numbers = std::get_if<Array>(&value);
  if (numbers == nullptr) return value;
  const Kind kind = kind_of(numbers->dtype());
  if (kind == Kind::floating) return cast_numbers(*numbers, Dtype::float64);
  return kind == Kind::complex ? cast_numbers(*numbers, Dtype::complex128) : *numbers;
}

bool opens_in_xarray(const ArraySpec& spec) { return spec.shape.empty() || has_axis_names(spec); }

/// xarray fails on any other spelling.
std::string xarray_fill_text(const Array& number, Dtype dtype) {
  if (kind_of(dtype) != Kind::floating && kind_of(dtype) != Kind::complex) {
    return element_text(number, number.dtype());
  }
  const Array parts = cast_numbers(number, Dtype::complex128);
  const auto [real, imaginary] = elements_of<std::array<double, 2>>(parts)[0];
  std::string first = json_string(encode_fill_attribute(real));
  if (kind_of(dtype) == Kind::floating) return first;
  return json_list({first, json_string(encode_fill_attribute(imaginary))});
}

std::string value_text(const Attribute& attribute, const ArraySpec& spec, Version version) {
  const auto* numbers = std::get_if<Array>(&attribute.value);
  if (version == Version::v3 && numbers != nullptr && is_fill_attribute(attribute) &&
      numbers->size() == 1 && (opens_in_xarray(spec) || kind_of(spec.dtype) == Kind::integer)) {
    return xarray_fill_text(*numbers, spec.dtype);
  }
  std::string text = to_json(with_wide_floats(attribute.value));
  // xarray computes with these, so they are NaN as Python writes it, although JSON has none.
  if (numbers != nullptr && follows_array(attribute) && opens_in_xarray(spec)) {
    std::erase(text, '"');
  }
  return text;
}

/// Whether reading needs to be told the dtype of these numbers.
bool needs_dtype(const Attribute& attribute, const Array& numbers, const ArraySpec& spec) {
  if (follows_array(attribute)) return numbers.dtype() != spec.dtype;
  if (scales_values(attribute)) return numbers.dtype() != Dtype::float64;
  const auto is_finite = [](double number) { return std::isfinite(number); };
  return kind_of(numbers.dtype()) == Kind::floating && numbers.size() > 0 &&
         std::ranges::none_of(as_doubles(numbers), is_finite);
}

/// xarray's base64 of a float, or of each part of a complex number.
std::optional<Array> xarray_fill_in(const Attribute::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    const std::optional<double> real = decode_fill_attribute(*text);
    if (real) return array_of(Dtype::float64, {}, std::vector{*real});
  } else if (const auto* parts = std::get_if<std::vector<std::string>>(&value);
             parts != nullptr && parts->size() == 2) {
    const std::optional<double> real = decode_fill_attribute(parts->front());
    const std::optional<double> imaginary = decode_fill_attribute(parts->back());
    if (real && imaginary) return array_of(Dtype::complex128, {}, std::vector{*real, *imaginary});
  }
  return std::nullopt;
}

/// Another program may have changed the value since its dtype was noted.
bool restore_noted_dtype(Attribute& attribute, const JsonValue& noted) {
  const std::optional<Array> numbers = numbers_in(attribute.value);
  const auto dtype =
      std::ranges::find(all_dtypes, noted.string(), [](Dtype each) { return name_of(each); });
  if (!numbers || dtype == all_dtypes.end()) return false;
  const std::optional<Array> typed = cast_exactly(*numbers, *dtype);
  if (typed) attribute.value = *typed;
  return typed.has_value();
}

/// NetCDF ignores a missing value that is not of its array's dtype.
void guess_dtype(Attribute& attribute, Dtype dtype, bool is_scaled) {
  if (!follows_array(attribute)) return;
  const std::optional<Array> decoded = xarray_fill_in(attribute.value);
  const std::optional<Array> numbers = decoded ? decoded : numbers_in(attribute.value);
  if (!numbers || (kind_of(dtype) == Kind::complex && numbers->size() != 1)) return;
  attribute.value = *numbers;
  // Floats that limit scaled integers are for the decoded values, even if they are whole.
  if (is_scaled && limits_values(attribute) && kind_of(dtype) == Kind::integer &&
      kind_of(numbers->dtype()) == Kind::floating) {
    return;
  }
  if (kind_of(numbers->dtype()) == Kind::complex && kind_of(dtype) != Kind::complex) return;
  if (marks_missing(attribute) && kind_of(dtype) != Kind::integer &&
      kind_of(dtype) != Kind::boolean) {
    const CastNumbers rounded = cast_noting_range(*numbers, dtype);
    if (!rounded.lost_range) attribute.value = rounded.numbers;
  } else if (const std::optional<Array> typed = cast_exactly(*numbers, dtype)) {
    attribute.value = *typed;
  }
}

}  // namespace

bool has_axis_names(const ArraySpec& spec) {
  return std::ranges::any_of(spec.axis_names,
                             [](const std::string& name) { return !name.empty(); });
}

std::string attributes_text(const ArraySpec& spec, Version version, bool is_told_by_fill) {
  JsonMembers members;
  const bool names_axes = version == Version::v2 && opens_in_xarray(spec);
  if (names_axes) members.emplace_back(dimensions_attribute, to_json(spec.axis_names));
  const bool is_bit = spec.dtype == Dtype::bit;
  for (const Attribute& attribute : spec.attributes) {
    if (is_bit && attribute.name == dtype_attribute) continue;
    if (names_axes && attribute.name == dimensions_attribute) continue;
    if ((spec.text || (names_axes && is_told_by_fill)) && is_fill_attribute(attribute)) continue;
    members.emplace_back(attribute.name, value_text(attribute, spec, version));
  }
  if (is_bit) members.emplace_back(dtype_attribute, json_string("bit"));
  return json_object(members);
}

std::string attributes_text(const Attributes& group) {
  JsonMembers members;
  for (const auto& [name, value] : group) {
    members.emplace_back(name, to_json(with_wide_floats(value)));
  }
  return json_object(members);
}

std::optional<std::string> notes_text(const ArraySpec& spec) {
  JsonMembers dtypes;
  for (const Attribute& attribute : spec.attributes) {
    const auto* numbers = std::get_if<Array>(&attribute.value);
    if (numbers == nullptr || !needs_dtype(attribute, *numbers, spec)) continue;
    dtypes.emplace_back(attribute.name, json_string(name_of(numbers->dtype())));
  }
  std::vector<std::string> unlimited;
  for (std::size_t axis = 0; axis < spec.unlimited.size(); ++axis) {
    if (spec.unlimited[axis]) unlimited.push_back(std::to_string(axis));
  }
  JsonMembers notes{{"must_understand", "false"}};
  if (!dtypes.empty()) notes.emplace_back("attribute_dtypes", json_object(dtypes));
  // As an attribute of text, it would keep xarray from opening the store.
  if (const Attribute* fill = find_attribute(spec.attributes, "_FillValue");
      fill != nullptr && spec.text)
    notes.emplace_back("text_attributes", attributes_text(Attributes{*fill}));
  if (!unlimited.empty()) notes.emplace_back("unlimited_axes", json_list(unlimited));
  return notes.size() > 1 ? std::optional(json_object(notes)) : std::nullopt;
}

void restore_from_json(ArrayInfo& info, const std::optional<JsonValue>& notes) {
  const std::optional<JsonValue> dtypes = notes ? notes->find("attribute_dtypes") : std::nullopt;
  const bool is_scaled = std::ranges::any_of(info.attributes, scales_values);
  for (Attribute& attribute : info.attributes) {
    const std::optional<JsonValue> noted = dtypes ? dtypes->find(attribute.name) : std::nullopt;
    if (noted && restore_noted_dtype(attribute, *noted)) continue;
    if (!info.text) guess_dtype(attribute, info.dtype, is_scaled);
  }
  if (const auto hidden = notes ? notes->find("text_attributes") : std::nullopt) {
    for (Attribute& attribute : attributes_of(*hidden))
      set_attribute(info.attributes, std::move(attribute));
  }
  const std::optional<JsonValue> unlimited = notes ? notes->find("unlimited_axes") : std::nullopt;
  if (!unlimited) return;
  info.unlimited.resize(info.layout.rank());
  for (const JsonValue& item : unlimited->list()) {
    const std::int64_t axis = item.integer();
    if (axis < 0 || axis >= info.layout.rank()) fail_damaged("it has no unlimited axis {}", axis);
    info.unlimited[axis] = true;
  }
}

}  // namespace nxa::zarr
