#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// A folder of groups and arrays, with a file for each chunk. Versions 2 and 3 are read, and 3 is
/// written.
extern const Format zarr_format;

namespace zarr {

[[nodiscard]] std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& folder,
                                                  const ReadOptions& options);

[[nodiscard]] std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                                    const WriteOptions& options);

[[nodiscard]] SinkTraits sink_traits(const ArraySpec& spec);

}  // namespace zarr
}  // namespace nxa
