#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "formats/storage/input_file.hpp"

namespace nxa::mat {

/// As a stream, what the `size` bytes of zlib data at `offset` hold. It starts again when it is
/// asked to go back, and read_to_end() checks the checksum. `name` is for messages.
[[nodiscard]] std::shared_ptr<ByteSource> inflated(std::shared_ptr<InputFile> file,
                                                   std::int64_t offset, std::int64_t size,
                                                   std::string name);

}  // namespace nxa::mat
