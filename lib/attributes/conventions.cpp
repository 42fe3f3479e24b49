#include "attributes/conventions.hpp"

#include <algorithm>
#include <utility>

#include "attributes/numbers.hpp"

namespace nxa {
namespace {

bool is_any_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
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

bool marks_booleans(const Attribute& attribute) {
  const auto* text = std::get_if<std::string>(&attribute.value);
  return attribute.name == "dtype" && text != nullptr && *text == "bool";
}

bool packs(const Attribute& attribute) {
  return marks_missing(attribute) || limits_values(attribute) || scales_values(attribute) ||
         attribute.name == "_Unsigned" || marks_booleans(attribute);
}

bool limits_scaled_values(Dtype limit, Dtype stored, const Attributes& attributes) {
  if (limit == stored || kind_of(limit) != Kind::floating) return false;
  return std::ranges::any_of(attributes, [&](const Attribute& attribute) {
    if (!scales_values(attribute)) return false;
    const std::optional<Array> scale = numbers_in(attribute.value);
    return kind_of(stored) != Kind::floating || (scale && scale->dtype() == limit);
  });
}

bool match_dtype(Attribute& attribute, Dtype dtype, const Attributes& all) {
  if (!marks_missing(attribute) && !limits_values(attribute)) return true;
  const std::optional<Array> numbers = numbers_in(attribute.value);
  if (!numbers) return false;
  if (limits_values(attribute) && limits_scaled_values(numbers->dtype(), dtype, all)) return true;
  const CastNumbers result = cast_noting_range(*numbers, dtype);
  attribute.value = result.numbers;
  // A cast would make it the mark of another number.
  const bool must_be_exact = kind_of(dtype) <= Kind::integer && marks_missing(attribute);
  return must_be_exact ? as_doubles(*numbers) == as_doubles(result.numbers) : !result.lost_range;
}

std::optional<Array> netcdf_default_fill(Dtype dtype) {
  const auto of = [&](auto number) { return array_of(dtype, {}, std::vector{number}); };
  switch (dtype) {
    case Dtype::int8: return of(std::int8_t{-127});
    case Dtype::int16: return of(std::int16_t{-32'767});
    case Dtype::int32: return of(std::int32_t{-2'147'483'647});
    case Dtype::int64: return of(std::int64_t{-9'223'372'036'854'775'806});
    case Dtype::uint8: return of(std::uint8_t{255});
    case Dtype::uint16: return of(std::uint16_t{65'535});
    case Dtype::uint32: return of(std::uint32_t{4'294'967'295});
    case Dtype::uint64: return of(std::uint64_t{18'446'744'073'709'551'614U});
    case Dtype::float32: return of(0x1.ep122F);
    case Dtype::float64: return of(0x1.ep122);
    default: return std::nullopt;
  }
}

std::optional<Dtype> netcdf_dtype_for(Dtype dtype) {
  switch (kind_of(dtype)) {
    case Kind::boolean: return Dtype::int8;
    case Kind::integer:
      if (bits_of(dtype) >= 8) return dtype;
      return is_signed(dtype) ? Dtype::int8 : Dtype::uint8;
    case Kind::floating: return bits_of(dtype) < 32 ? Dtype::float32 : dtype;
    default: return std::nullopt;
  }
}

}  // namespace nxa
