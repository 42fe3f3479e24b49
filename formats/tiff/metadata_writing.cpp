#include "formats/tiff/metadata_writing.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "attributes/json_text.hpp"
#include "attributes/json_value.hpp"
#include "attributes/numbers.hpp"
#include "formats/tiff/geo.hpp"
#include "formats/tiff/imagej.hpp"
#include "formats/tiff/metadata.hpp"
#include "formats/tiff/ome.hpp"

namespace nxa::tiff {
namespace {

std::int64_t colours_of(Photometric photometric) {
  constexpr std::array colours{1, 1, 3, 1, 1, 4, 3, 0, 3, 3, 3};
  return std::size_t(photometric) < colours.size() ? colours[std::size_t(photometric)] : 0;
}

/// What the attributes say of the samples holds only while there are as many, of that dtype.
void take_colours(Attributes& attributes, const Form& form, bool has_bands,
                  std::vector<Entry>& entries, Losses& losses) {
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
  if (!has_palette && !palette.empty()) losses.leave_out("the attribute ColorMap", "");
  if (photometric == Photometric::ycbcr) add(Tag::subsampling, {1, 1});
  const std::int64_t others = form.samples() - colours_of(photometric);
  if (std::ssize(extra) != others) extra.assign(others, 0);
  if (others > 0) add(Tag::extra_samples, extra);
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

/// An image from ImageJ or OME stays one, if that kind of description can tell all. Else it loses
/// that description, and the result is "".
std::string take_microscope_description(const ArraySpec& spec, const Arrangement& arrangement,
                                        Attributes& attributes, Losses& losses) {
  const std::string old = text_of(attributes, description_name);
  const bool is_imagej = is_imagej_description(old);
  if (!is_imagej && !is_ome_description(old)) return "";
  remove_attribute(attributes, description_name);

  const auto has_tag = [&](const Attribute& attribute) {
    const auto* kept = std::ranges::find(kept_tags, attribute.name, &KeptTag::name);
    return kept != kept_tags.end() && entry_of(*kept, attributes);
  };
  // Readers of both kinds drop axes of extent 1.
  const bool has_room = std::ranges::all_of(attributes, has_tag) && arrangement.form.size() > 0 &&
                        spec.axis_names == names_of(arrangement.letters) &&
                        std::ranges::count(spec.shape, 1) == 0;
  const Page page{.form = &arrangement.form};
  std::string text;
  if (has_room) {
    text = is_imagej
               ? imagej_description_of(spec, arrangement.letters, old)
               : ome_description_of(
                     {spec.shape, arrangement.letters, std::vector(arrangement.pages, &page)}, old);
  }
  if (!text.empty()) return text;

  const std::string_view result = has_room ? "of this dtype or with these axes"
                                           : "with other attributes or axes, or one of extent 1";
  losses.leave_out(fmt::format("the {} metadata (which cannot describe an array {})",
                               is_imagej ? "ImageJ" : "OME", result),
                   "");
  if (is_imagej && has_map_axes(spec, arrangement.rows)) set_imagej_pixel_size(attributes, old);
  return "";
}

}  // namespace

Metadata metadata_of(const ArraySpec& spec, Attributes attributes, const Arrangement& arrangement,
                     Losses& losses) {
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

  for (const KeptTag& kept : kept_tags) {
    // These tell of `y` and `x`, and would be taken for the page's rows and columns.
    if (kept.spoilt_by != Change::none && !has_map_axes(spec, arrangement.rows))
      leave_out(kept.name);
  }

  Metadata metadata;
  take_colours(attributes, arrangement.form, arrangement.has_bands, metadata.entries, losses);
  take_fill_value(attributes, spec.dtype, metadata.entries);
  const std::string gdal(name_of(Tag::gdal_metadata));
  if (const std::string xml = scaling_for_gdal(attributes, arrangement.form);
      !xml.empty() && text_of(attributes, gdal).empty()) {
    set_attribute(attributes, {gdal, xml});
  }
  std::string text = take_microscope_description(spec, arrangement, attributes, losses);
  for (const KeptTag& kept : kept_tags) {
    if (std::optional<Entry> entry = entry_of(kept, attributes)) {
      metadata.entries.push_back(*std::move(entry));
      remove_attribute(attributes, kept.name);
    }
  }
  if (text.empty()) text = shaped_description(spec, arrangement.letters, attributes);
  metadata.description = text_entry(Tag::description, std::move(text));
  return metadata;
}

}  // namespace nxa::tiff
