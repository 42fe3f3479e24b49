#include "formats/tiff/metadata_reading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "attributes/json_value.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "formats/tiff/metadata.hpp"

namespace nxa::tiff {
namespace {

/// Whether its resolution is only what writers put when they know none.
bool has_default_resolution(Container& container, const Directory& directory) {
  const auto all_are = [&](Tag tag, double usual) {
    return std::ranges::all_of(container.numbers(directory.find(tag)),
                               [&](double number) { return number == usual || !(number > 0); });
  };
  const auto both_are = [&](double usual) {
    return all_are(Tag::x_resolution, usual) && all_are(Tag::y_resolution, usual);
  };
  const auto unit_is = [&](ResolutionUnit unit) {
    return all_are(Tag::resolution_unit, double(unit));
  };
  return unit_is(ResolutionUnit::inch) ? both_are(1) || both_are(72)
                                       : unit_is(ResolutionUnit::none) && both_are(1);
}

/// Whether it tells what goes without saying.
bool is_usual(Tag tag, const std::vector<double>& numbers, const Form& form) {
  switch (tag) {
    case Tag::photometric: return numbers[0] == double(usual_photometric(form));
    case Tag::orientation: return numbers[0] == 1;
    case Tag::extra_samples: return std::ranges::count(numbers, 0) == std::ssize(numbers);
    default: return false;
  }
}

void read_tags(Container& container, const Directory& directory, const Form& form,
               Attributes& attributes) {
  const bool has_resolution = !has_default_resolution(container, directory);
  for (const KeptTag& kept : kept_tags) {
    if (kept.spoilt_by == Change::thinning && !has_resolution) continue;
    const Field* field = directory.find(kept.tag);
    if (kept.type == Type::text) {
      std::string text = container.text(field);
      if (!text.empty()) set_attribute(attributes, {std::string(kept.name), std::move(text)});
      continue;
    }
    std::vector<double> numbers = container.numbers(field);
    if (kept.tag == Tag::photometric && form.codec == Codec::jpeg && form.shape[plane_axis] == 1 &&
        form.photometric == Photometric::ycbcr) {
      numbers = {double(Photometric::rgb)};
    }
    if (holds(kept.type, numbers) && !is_usual(kept.tag, numbers, form)) {
      set_numbers(attributes, kept.tag, numbers);
    }
  }
}

/// Nothing unless an element can have the value that GDAL's text names.
std::optional<Array> fill_value_in(std::string text, Dtype dtype) {
  std::ranges::replace(text, ',', '.');
  std::erase(text, ' ');
  Attribute::Value value = parse_attribute_value(text);
  const std::optional<Array> number = numbers_in(value);
  if (!number || number->rank() != 0 || kind_of(dtype) == Kind::boolean) return std::nullopt;
  const double rounded = as_doubles(*number)[0];
  if (kind_of(dtype) == Kind::integer && rounded != std::trunc(rounded)) return std::nullopt;
  const auto [fill, lost_range] = cast_noting_range(*number, dtype);
  return lost_range ? std::nullopt : std::optional(fill);
}

void read_json(const JsonValue& json, ArrayInfo& info) {
  info.attributes = attributes_of(json);
  if (const Attribute* names = find_attribute(info.attributes, names_key)) {
    const auto* list = std::get_if<std::vector<std::string>>(&names->value);
    if (list != nullptr && list->size() == info.axis_names.size()) info.axis_names = *list;
  }
  for (const std::string_view key : reserved_keys) remove_attribute(info.attributes, key);

  const std::optional<JsonValue> dtypes = json.find(dtypes_key);
  if (!dtypes) return;
  std::map<std::string, Dtype, std::less<>> by_name;
  for (const JsonValue& each : dtypes->members()) {
    by_name.emplace(each.key(), parse_dtype(each.string()));
  }
  for (Attribute& attribute : info.attributes) {
    const auto found = by_name.find(attribute.name);
    if (found == by_name.end()) continue;
    if (const std::optional<Array> numbers = numbers_in(attribute.value)) {
      attribute.value = cast_numbers(*numbers, found->second);
    }
  }
}

}  // namespace

void read_metadata(Container& container, const Series& series, ArrayInfo& info) {
  info.axis_names = names_of(series.letters);
  try {
    if (series.shaped_description.starts_with('{')) {
      read_json(parse_json(series.shaped_description), info);
    }
  } catch (const Error& error) {
    container.fail_damaged_by(fmt::format("in its description, {}", error.what()));
  }
  const Directory directory = container.directory(series.pages[0]->directory);
  for (std::string& text : descriptions_of(container, *series.pages[0])) {
    if (text.empty() || is_shaped_description(text)) continue;
    set_attribute(info.attributes, {std::string(description_name), std::move(text)});
    break;
  }
  read_tags(container, directory, series.form(), info.attributes);
  // As tags, OME's pixel size outlasts its XML.
  set_pixel_size(info.attributes, series.pixel_width, series.pixel_height);
  const std::string_view gdal = name_of(Tag::gdal_metadata);
  if (text_of(info.attributes, gdal) == scaling_for_gdal(info.attributes, series.form())) {
    remove_attribute(info.attributes, gdal);
  }

  const std::string no_data = container.text(directory.find(Tag::gdal_no_data));
  if (no_data.empty()) return;
  info.fill_value = fill_value_in(no_data, info.dtype);
  set_attribute(info.attributes, info.fill_value ? Attribute{"_FillValue", *info.fill_value}
                                                 : Attribute{"GDAL_NODATA", no_data});
}

}  // namespace nxa::tiff
