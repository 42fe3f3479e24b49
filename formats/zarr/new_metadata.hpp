// The metadata that nxa writes, in either version.
#pragma once

#include "formats/zarr/encoding.hpp"

namespace nxa::zarr {

[[nodiscard]] MetadataFiles array_metadata(const ArraySpec& spec, const ArrayEncoding& encoding);
[[nodiscard]] MetadataFiles group_metadata(const Attributes& attributes, Version version);

}  // namespace nxa::zarr
