// How nxa stores an array in version 3: its metadata, and its chunks.
#pragma once

#include <memory>
#include <string>

#include "formats/format/format.hpp"
#include "formats/format/utf8.hpp"
#include "formats/storage/output_folder.hpp"

namespace nxa::zarr {

/// The text of a zarr.json.
[[nodiscard]] std::string array_metadata(const ArraySpec& spec);
[[nodiscard]] std::string group_metadata(const Attributes& attributes);

/// Throws Error if the chunks are too large to read back. `folder` must outlive the sink.
[[nodiscard]] std::unique_ptr<Sink> chunk_sink(const OutputFolder& folder, const ArraySpec& spec,
                                               Recoder& recoder);

}  // namespace nxa::zarr
