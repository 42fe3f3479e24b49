// A file of any format inside gzip or zstd.
#pragma once

#include <memory>
#include <string_view>

#include "formats/storage/input_file.hpp"

namespace nxa {

/// By its first bytes. Consumes nothing.
[[nodiscard]] bool is_compressed(InputFile& file);

/// What such a file holds, in all its members or frames, as a stream. That starts again when it is
/// asked to go back, unless `file` is a stream too. Checksums are checked as their ends go by.
[[nodiscard]] std::shared_ptr<InputFile> decompressed(const std::shared_ptr<InputFile>& file);

/// "a.npy" for "a.npy.gz" and "a.npy.zst", in any letter case. Any other path stays as it is.
[[nodiscard]] std::string_view without_compression_suffix(std::string_view path);

}  // namespace nxa
