#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// A folder of groups and arrays, with a file for each chunk or shard, in version 2 or 3. It is
/// also read from a zip archive.
extern const Format zarr_format;

namespace zarr {

[[nodiscard]] std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& folder,
                                                  const ReadOptions& options);

[[nodiscard]] std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                                    const WriteOptions& options);

[[nodiscard]] SinkTraits sink_traits(const ArraySpec& spec);
[[nodiscard]] std::unique_ptr<Sink> make_twin(Cargo& terms);

}  // namespace zarr
}  // namespace nxa
