// Which attributes stand for which of a page's tags. What has no tag goes in the JSON of tifffile's
// description.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "attributes/attributes.hpp"
#include "formats/tiff/page.hpp"

namespace nxa::tiff {

/// What is done to rows or columns. Thinning or turning them spoils all that cropping does.
enum class Change : std::uint8_t { none, cropping, thinning };

struct KeptTag {
  Tag tag;
  std::string_view name;  ///< tifffile's.
  Type type;
  Change spoilt_by = Change::none;
};

inline constexpr std::array<KeptTag, 25> kept_tags{{
    {Tag::photometric, "PhotometricInterpretation", Type::uint16},
    {Tag::document_name, "DocumentName", Type::text},
    {Tag::make, "Make", Type::text},
    {Tag::model, "Model", Type::text},
    {Tag::orientation, "Orientation", Type::uint16, Change::cropping},
    {Tag::x_resolution, "XResolution", Type::fraction, Change::thinning},
    {Tag::y_resolution, "YResolution", Type::fraction, Change::thinning},
    {Tag::page_name, "PageName", Type::text},
    {Tag::resolution_unit, "ResolutionUnit", Type::uint16, Change::thinning},
    {Tag::date, "DateTime", Type::text},
    {Tag::artist, "Artist", Type::text},
    {Tag::host_computer, "HostComputer", Type::text},
    {Tag::white_point, "WhitePoint", Type::fraction},
    {Tag::chromaticities, "PrimaryChromaticities", Type::fraction},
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

/// The attribute that holds any description but tifffile's.
inline constexpr std::string_view description_name = "ImageDescription";

/// Keys of the JSON that are no attributes.
inline constexpr std::string_view names_key = "nxa:axis_names";
inline constexpr std::string_view dtypes_key = "nxa:attribute_dtypes";
inline constexpr std::array<std::string_view, 5> reserved_keys{"shape", "axes", "truncated",
                                                               names_key, dtypes_key};

/// The attribute that stands for it, or "".
[[nodiscard]] std::string_view name_of(Tag tag);

/// Empty unless the attribute is there, and holds numbers.
[[nodiscard]] std::vector<double> numbers_named(const Attributes& attributes,
                                                std::string_view name);

/// Whether a field of that type can have these values.
[[nodiscard]] bool holds(Type type, const std::vector<double>& numbers);

/// Sets the attribute of a tag that is kept, and holds the `numbers`.
void set_numbers(Attributes& attributes, Tag tag, const std::vector<double>& numbers);

/// The names for tifffile's letters, in lower case. Those that only count pages, and those that
/// repeat, have none.
[[nodiscard]] std::vector<std::string> names_of(std::string_view letters);

[[nodiscard]] Photometric usual_photometric(const Form& form);

/// Tells GDAL how the numbers are packed; "" if they are not.
[[nodiscard]] std::string scaling_for_gdal(const Attributes& attributes, const Form& form);

}  // namespace nxa::tiff
