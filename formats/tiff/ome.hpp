// OME-TIFF's XML, which tells the page of each plane of each image.
#pragma once

#include "formats/tiff/series.hpp"

namespace nxa::tiff {

[[nodiscard]] bool is_ome_description(std::string_view text);

/// The images whose planes are all in this file. Nothing, with a warning, if the XML is invalid or
/// an image is here only in part.
[[nodiscard]] std::vector<Series> ome_series(std::string_view xml,
                                             const std::vector<const Page*>& chain,
                                             const InputFile& file, const Warn& warn);

/// The same XML for a file that holds just `written`, page after page. "" unless it describes one
/// image, of that shape, with those axes and samples.
[[nodiscard]] std::string ome_description_of(const Series& written, std::string_view xml);

}  // namespace nxa::tiff
