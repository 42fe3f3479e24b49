#include "formats/tiff/unread.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "formats/tiff/metadata.hpp"
#include "formats/tiff/ome.hpp"

namespace nxa::tiff {
namespace {

/// Whether it only tells how or by which program the pixels are stored, or follows from them.
bool is_of_storage(Tag tag) {
  constexpr std::array<std::pair<int, int>, 19> ranges{{
      {254, 259},      // The kind of page, its size and its compression.
      {263, 266},      // Dithering, and the order of bits.
      {273, 273},      // Strips.
      {277, 281},      // Samples, strips, and the range of values.
      {284, 284},      // Planes.
      {288, 289},      // Free space.
      {292, 293},      // Fax coding.
      {297, 297},      // The page's number.
      {305, 305},      // Software.
      {317, 317},      // The predictor.
      {322, 328},      // Tiles, and bad lines of a fax.
      {330, 330},      // Subdirectories, which Pages follows.
      {339, 341},      // The format and the range of samples.
      {347, 347},      // JPEG's tables.
      {512, 521},      // The same of before 1995.
      {529, 532},      // YCbCr coding.
      {32995, 32998},  // SGI's samples and volumes.
      {50674, 50674},  // LERC's parameters.
      {50838, 50838},  // The sizes of ImageJ's metadata, which is the next.
  }};
  return std::ranges::any_of(ranges, [&](const auto& range) {
    return range.first <= int(tag) && int(tag) <= range.second;
  });
}

/// The attribute that is read from it, or "".
std::string_view attribute_for(Tag tag) {
  if (tag == Tag::description) return description_name;
  return tag == Tag::gdal_no_data ? "GDAL_NODATA" : name_of(tag);
}

std::string loss_of(Tag tag) {
  if (!attribute_for(tag).empty())
    return fmt::format("the later pages' own {}", attribute_for(tag));
  switch (int(tag)) {
    case 700: return "the XMP metadata";
    case 34665: return "the Exif metadata";
    case 34675: return "the ICC profile";
    case 50839: return "ImageJ's info, labels, LUTs, ranges or overlays";
    default: return fmt::format("the tag {}", int(tag));
  }
}

/// A field's values, in a form that can be compared.
std::string values_of(Container& container, const Field& field) {
  return field.type == Type::text ? container.text(&field)
                                  : fmt::to_string(fmt::join(container.numbers(&field), " "));
}

/// Those that are not read at all, and those in which a later page differs from the `first`.
std::set<Tag> lost_tags(Container& container, const Series& series, const Directory& first) {
  std::set<Tag> lost;
  std::map<Tag, std::string> read;
  for (const Field& field : first.fields) {
    if (!attribute_for(field.tag).empty()) {
      read.try_emplace(field.tag, values_of(container, field));
    } else if (!is_of_storage(field.tag)) {
      lost.insert(field.tag);
    }
  }
  const auto differs = [&](const Field& field) {
    const std::string own = values_of(container, field);
    return !own.empty() && own != read[field.tag];
  };
  Directory previous = first;
  for (const Page* page : std::span(series.pages).subspan(1)) {
    Directory directory = container.directory(page->directory);
    for (const Field& field : directory.fields) {
      // Pages often share their values, which are then not read again.
      const Field* before = previous.find(field.tag);
      if ((before != nullptr && *before == field) || is_of_storage(field.tag) ||
          lost.contains(field.tag))
        continue;
      if (attribute_for(field.tag).empty() || differs(field)) lost.insert(field.tag);
    }
    previous = std::move(directory);
  }
  return lost;
}

}  // namespace

std::vector<std::string> unread_of(Container& container, const Series& series,
                                   const Attributes& attributes) {
  std::vector<std::string> unread;
  const std::string description = text_of(attributes, description_name);
  // It is on the file's first page alone.
  if (series.is_ome && !is_ome_description(description)) unread.emplace_back("the OME metadata");

  const Directory first = container.directory(series.pages[0]->directory);
  const auto is_other_description = [&](const Field& field) {
    const std::string text = container.text(field.tag == Tag::description ? &field : nullptr);
    return !text.empty() && text != description && text != series.shaped_description;
  };
  if (std::ranges::any_of(first.fields, is_other_description)) {
    unread.emplace_back("a description that is not read");
  }
  std::ranges::transform(lost_tags(container, series, first), std::back_inserter(unread), loss_of);
  return unread;
}

}  // namespace nxa::tiff
