#include "formats/tiff/metadata.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "attributes/json_text.hpp"
#include "attributes/json_value.hpp"
#include "attributes/numbers.hpp"
#include "base/text.hpp"
#include "formats/tiff/imagej.hpp"
#include "formats/tiff/ome.hpp"
#include "ops/labels.hpp"

namespace nxa::tiff {
namespace {

/// What makes a tag false.
enum class Change : std::uint8_t { none, thinning, cropping };

struct KeptTag {
  Tag tag;
  std::string_view name;
  Type type;
  Change spoilt_by =
      Change::none;  ///< Thinning or turning the pixels spoils all that cropping does.
};

constexpr std::array<KeptTag, 18> kept_tags{{
    {Tag::photometric, "PhotometricInterpretation", Type::uint16},
    {Tag::orientation, "Orientation", Type::uint16, Change::cropping},
    {Tag::x_resolution, "XResolution", Type::fraction, Change::thinning},
    {Tag::y_resolution, "YResolution", Type::fraction, Change::thinning},
    {Tag::resolution_unit, "ResolutionUnit", Type::uint16},
    {Tag::date, "DateTime", Type::text},
    {Tag::artist, "Artist", Type::text},
    {Tag::color_map, "ColorMap", Type::uint16},
    {Tag::extra_samples, "ExtraSamples", Type::uint16},
    {Tag::copyright, "Copyright", Type::text},
    {Tag::pixel_scale, "ModelPixelScaleTag", Type::float64, Change::cropping},
    {Tag::tie_points, "ModelTiepointTag", Type::float64, Change::cropping},
    {Tag::transformation, "ModelTransformationTag", Type::float64, Change::cropping},
    {Tag::geo_keys, "GeoKeyDirectoryTag", Type::uint16},
    {Tag::geo_doubles, "GeoDoubleParamsTag", Type::float64},
    {Tag::geo_text, "GeoAsciiParamsTag", Type::text},
    {Tag::gdal_metadata, "GDAL_METADATA", Type::text},
    {Tag::rational_polynomials, "RPCCoefficientTag", Type::float64, Change::cropping},
}};

constexpr std::string_view names_key = "nxa:axis_names";
constexpr std::string_view dtypes_key = "nxa:attribute_dtypes";
constexpr std::array<std::string_view, 5> reserved_keys{"shape", "axes", "truncated", names_key,
                                                        dtypes_key};

Photometric usual_photometric(const Form& form) {
  const bool has_colours = (form.samples() == 3 || form.samples() == 4) &&
                           (form.dtype() == Dtype::uint8 || form.dtype() == Dtype::uint16);
  return has_colours ? Photometric::rgb : Photometric::black_is_zero;
}

bool holds(Type type, const std::vector<double>& numbers) {
  return !numbers.empty() && std::ranges::all_of(numbers, [&](double number) {
    if (type == Type::fraction) return number > 0 && number <= UINT32_MAX;
    return type == Type::float64 ||
           (number >= 0 && number <= UINT16_MAX && number == std::trunc(number));
  });
}

/// In lower case. Those that only count pages, and those that repeat, have no name.
std::vector<std::string> names_of(std::string_view letters) {
  std::vector<std::string> names;
  for (const char letter : letters) {
    const bool has_name = letter >= 'A' && letter <= 'Z' && letter != 'I' && letter != 'Q' &&
                          std::ranges::count(letters, letter) == 1;
    names.push_back(has_name ? lower_case({&letter, 1}) : "");
  }
  return names;
}

/// Tells GDAL how the numbers are packed; "" if they are not.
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

// Reading.

/// Whether it tells what goes without saying.
bool is_usual(Tag tag, const std::vector<double>& numbers, const Attributes& earlier,
              const Form& form) {
  switch (tag) {
    case Tag::photometric: return numbers[0] == double(usual_photometric(form));
    case Tag::orientation: return numbers[0] == 1;
    case Tag::x_resolution:
    case Tag::y_resolution: return numbers[0] == 1 || numbers[0] == 72;
    case Tag::resolution_unit: return numbers_named(earlier, name_of(Tag::x_resolution)).empty();
    case Tag::extra_samples: return std::ranges::count(numbers, 0) == std::ssize(numbers);
    default: return false;
  }
}

void read_tags(Container& container, const Directory& directory, const Form& form,
               Attributes& attributes) {
  for (const KeptTag& kept : kept_tags) {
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
    if (!holds(kept.type, numbers) || is_usual(kept.tag, numbers, attributes, form)) continue;
    const Array array =
        array_of(Dtype::float64, numbers.size() == 1 ? Dims{} : Dims{std::ssize(numbers)}, numbers);
    set_attribute(attributes,
                  {std::string(kept.name),
                   kept.type == Type::uint16 ? cast_numbers(array, Dtype::uint16) : array});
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

// Writing.

std::int64_t colours_of(Photometric photometric) {
  constexpr std::array colours{1, 1, 3, 1, 1, 4, 3, 0, 3, 3, 3};
  return std::size_t(photometric) < colours.size() ? colours[std::size_t(photometric)] : 0;
}

/// What the attributes say of the samples holds only while there are as many, of that dtype.
void take_colours(Attributes& attributes, const Form& form, bool has_bands,
                  std::vector<Entry>& entries) {
  const auto take = [&](Tag tag) {
    std::vector<double> numbers = numbers_named(attributes, name_of(tag));
    remove_attribute(attributes, name_of(tag));
    return holds(Type::uint16, numbers) ? numbers : std::vector<double>();
  };
  const std::vector<double> told = take(Tag::photometric);
  const std::vector<double> palette = take(Tag::color_map);
  std::vector<double> extra = take(Tag::extra_samples);

  const bool has_palette = form.sample_format == SampleFormat::unsigned_integer &&
                           form.bits <= 16 && std::ssize(palette) == 3 << form.bits;
  Photometric photometric = has_bands ? Photometric::black_is_zero : usual_photometric(form);
  if (told.size() == 1) {
    const auto asked = Photometric(std::uint16_t(told[0]));
    const bool fits = colours_of(asked) > 0 && colours_of(asked) <= form.samples();
    if (fits && (asked != Photometric::palette || has_palette)) photometric = asked;
  }
  const auto add = [&](Tag tag, const std::vector<double>& numbers) {
    entries.push_back(numbers_entry(tag, Type::uint16, numbers));
  };
  add(Tag::photometric, {double(photometric)});
  if (has_palette) add(Tag::color_map, palette);
  if (photometric == Photometric::ycbcr) add(Tag::subsampling, {1, 1});
  const std::int64_t others = form.samples() - colours_of(photometric);
  if (std::ssize(extra) != others) extra.assign(others, 0);
  if (others > 0) add(Tag::extra_samples, extra);
}

/// Leaves out the items of GDAL's metadata that a pipeline may have made false: statistics, and the
/// scale of floats, which have likely been multiplied by it.
std::string still_true(std::string_view xml, Dtype dtype, Losses& losses) {
  constexpr std::string_view closing = "</Item>";
  std::string kept;
  bool has_lost_scale = false;
  for (std::size_t end = 0; (end = xml.find(closing)) != xml.npos;) {
    const std::size_t start = std::min(xml.substr(0, end).find("<Item "), end);
    const std::string_view item = xml.substr(start, end - start);
    const auto has = [&](std::string_view part) { return item.find(part) != item.npos; };
    const bool scales =
        kind_of(dtype) == Kind::floating && ((has("role=\"scale\"") && !item.ends_with(">1")) ||
                                             (has("role=\"offset\"") && !item.ends_with(">0")));
    has_lost_scale = has_lost_scale || scales;
    kept += xml.substr(0, scales || has("name=\"STATISTICS_") ? start : end + closing.size());
    xml.remove_prefix(end + closing.size());
  }
  if (has_lost_scale) losses.leave_out("the scale and offset in GDAL_METADATA", "");
  return kept += xml;
}

void take_fill_value(Attributes& attributes, Dtype dtype, std::vector<Entry>& entries) {
  const Attribute* fill = find_attribute(attributes, "_FillValue");
  const Array* number = fill != nullptr ? std::get_if<Array>(&fill->value) : nullptr;
  if (number == nullptr || number->size() != 1 || number->dtype() != dtype) return;
  if (kind_of(dtype) == Kind::floating) {
    const double value = as_doubles(*number)[0];
    entries.push_back(
        text_entry(Tag::gdal_no_data, std::isnan(value) ? "nan" : fmt::format("{}", value)));
  } else if (kind_of(dtype) == Kind::integer) {
    entries.push_back(text_entry(Tag::gdal_no_data, to_json(*number->view(Reshape{}))));
  } else {
    return;
  }
  remove_attribute(attributes, "_FillValue");
}

std::optional<Entry> entry_of(const KeptTag& kept, const Attributes& attributes) {
  if (kept.type == Type::text) {
    const std::string text = text_of(attributes, kept.name);
    if (text.empty() || text.find('\0') != text.npos) return std::nullopt;
    return text_entry(kept.tag, text);
  }
  const std::vector<double> numbers = numbers_named(attributes, kept.name);
  if (!holds(kept.type, numbers)) return std::nullopt;
  return numbers_entry(kept.tag, kept.type, numbers);
}

std::string shaped_description(const ArraySpec& spec, const std::string& letters,
                               const Attributes& attributes) {
  std::string json =
      fmt::format(R"({{"shape": [{}], "axes": "{}")", fmt::join(spec.shape, ", "), letters);
  const auto add = [&](std::string_view key, const std::string& value) {
    json += fmt::format(", {}: {}", json_string(key), value);
  };
  const auto is_named = [](const std::string& name) { return !name.empty(); };
  if (std::ranges::any_of(spec.axis_names, is_named) && spec.axis_names != names_of(letters)) {
    add(names_key, to_json(spec.axis_names));
  }
  Attributes dtypes;
  for (const Attribute& attribute : attributes) {
    add(attribute.name, to_json(attribute.value));
    const Array* numbers = std::get_if<Array>(&attribute.value);
    if (numbers != nullptr && kind_of(numbers->dtype()) != Kind::complex) {
      dtypes.push_back({attribute.name, std::string(nxa::name_of(numbers->dtype()))});
    }
  }
  if (!dtypes.empty()) add(dtypes_key, to_json(dtypes));
  check_json_size(std::ssize(json) + 1);
  return json + '}';
}

/// An image from ImageJ or OME stays one, if that kind of description can tell all. Else "".
std::string microscope_description(const ArraySpec& spec, const Form& form,
                                   const std::string& letters, const Attributes& attributes) {
  const std::string old = text_of(attributes, "ImageDescription");
  // Readers of both kinds drop axes of extent 1.
  if (attributes.size() != 1 || spec.axis_names != names_of(letters) || form.size() == 0 ||
      std::ranges::count(spec.shape, 1) > 0) {
    return "";
  }
  if (is_imagej_description(old)) return imagej_description_of(spec, letters, old);
  if (!is_ome_description(old) || std::ranges::any_of(spec.labels->axes, &ops::Axis::reindexed))
    return "";
  const Page page{.form = &form};
  return ome_description_of(
      {spec.shape, letters, std::vector(product(spec.shape) / form.size(), &page)}, old);
}

}  // namespace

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
    set_attribute(info.attributes, {"ImageDescription", std::move(text)});
    break;
  }
  read_tags(container, directory, series.form(), info.attributes);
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

Metadata metadata_of(const ArraySpec& spec, Attributes attributes, const Form& form,
                     const MetadataTerms& terms, Losses& losses) {
  const auto leave_out = [&](std::string_view name) {
    if (find_attribute(attributes, name) == nullptr) return;
    losses.leave_out(fmt::format("the attribute {}", name), "");
    remove_attribute(attributes, name);
  };
  for (const std::string_view key : reserved_keys) leave_out(key);
  // These name other arrays.
  for (const std::string_view name : {"coordinates", "grid_mapping", "bounds", "climatology"}) {
    remove_attribute(attributes, name);
  }

  Metadata metadata;
  take_colours(attributes, form, terms.has_bands, metadata.entries);
  take_fill_value(attributes, spec.dtype, metadata.entries);
  const std::string_view gdal = name_of(Tag::gdal_metadata);
  std::string xml = still_true(text_of(attributes, gdal), spec.dtype, losses);
  if (xml.empty()) xml = scaling_for_gdal(attributes, form);
  if (!xml.empty()) set_attribute(attributes, {std::string(gdal), xml});
  for (const KeptTag& kept : kept_tags) {
    const bool holds_still =
        kept.spoilt_by == Change::thinning ? terms.has_own_spacing : terms.has_own_pixels;
    if (kept.spoilt_by != Change::none && !holds_still) leave_out(kept.name);
    if (std::optional<Entry> entry = entry_of(kept, attributes)) {
      metadata.entries.push_back(*std::move(entry));
      remove_attribute(attributes, kept.name);
    }
  }
  std::string text = microscope_description(spec, form, terms.letters, attributes);
  if (text.empty()) text = shaped_description(spec, terms.letters, attributes);
  metadata.description = text_entry(Tag::description, std::move(text));
  return metadata;
}

}  // namespace nxa::tiff
