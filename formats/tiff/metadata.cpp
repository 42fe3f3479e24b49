#include "formats/tiff/metadata.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "attributes/numbers.hpp"
#include "base/text.hpp"

namespace nxa::tiff {

std::string_view name_of(Tag tag) {
  const auto* found = std::ranges::find(kept_tags, tag, &KeptTag::tag);
  return found != kept_tags.end() ? found->name : "";
}

std::vector<double> numbers_named(const Attributes& attributes, std::string_view name) {
  const Attribute* attribute = find_attribute(attributes, name);
  const Array* numbers = attribute != nullptr ? std::get_if<Array>(&attribute->value) : nullptr;
  if (numbers == nullptr || kind_of(numbers->dtype()) == Kind::complex) return {};
  return as_doubles(*numbers);
}

bool holds(Type type, const std::vector<double>& numbers) {
  return !numbers.empty() && std::ranges::all_of(numbers, [&](double number) {
    if (type == Type::fraction) return number > 0 && number <= UINT32_MAX;
    return type == Type::float64 ||
           (number >= 0 && number <= UINT16_MAX && number == std::trunc(number));
  });
}

void set_numbers(Attributes& attributes, Tag tag, const std::vector<double>& numbers) {
  const KeptTag& kept = *std::ranges::find(kept_tags, tag, &KeptTag::tag);
  const Array array =
      array_of(Dtype::float64, numbers.size() == 1 ? Dims{} : Dims{std::ssize(numbers)}, numbers);
  set_attribute(attributes,
                {std::string(kept.name),
                 kept.type == Type::uint16 ? cast_numbers(array, Dtype::uint16) : array});
}

std::vector<std::string> names_of(std::string_view letters) {
  std::vector<std::string> names;
  for (const char letter : letters) {
    const bool has_name = letter >= 'A' && letter <= 'Z' && letter != 'I' && letter != 'Q' &&
                          std::ranges::count(letters, letter) == 1;
    names.push_back(has_name ? lower_case({&letter, 1}) : "");
  }
  return names;
}

Photometric usual_photometric(const Form& form) {
  const bool has_colours = (form.samples() == 3 || form.samples() == 4) &&
                           (form.dtype() == Dtype::uint8 || form.dtype() == Dtype::uint16);
  return has_colours ? Photometric::rgb : Photometric::black_is_zero;
}

std::string scaling_for_gdal(const Attributes& attributes, const Form& form) {
  std::string items;
  for (const auto& [attribute, role] :
       {std::pair{"scale_factor", "scale"}, {"add_offset", "offset"}}) {
    const std::vector<double> numbers = numbers_named(attributes, attribute);
    for (std::int64_t sample = 0; sample < form.samples() && numbers.size() == 1; ++sample) {
      items += fmt::format(R"(<Item name="{0}" sample="{1}" role="{0}">{2}</Item>)", role, sample,
                           numbers[0]);
    }
  }
  return items.empty() ? "" : "<GDALMetadata>" + items + "</GDALMetadata>";
}

}  // namespace nxa::tiff
