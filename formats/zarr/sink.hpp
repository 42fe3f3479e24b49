#pragma once

#include <memory>

#include "engine/sink.hpp"
#include "formats/format/utf8.hpp"
#include "formats/storage/output_folder.hpp"
#include "formats/zarr/encoding.hpp"

namespace nxa::zarr {

/// Writes an array's chunks, or its shards. `folder` and `recoder` must outlive the sink.
[[nodiscard]] std::unique_ptr<Sink> chunk_sink(const OutputFolder& folder, const ArraySpec& spec,
                                               const ArrayEncoding& encoding, Recoder& recoder);

}  // namespace nxa::zarr
