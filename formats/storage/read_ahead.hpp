#pragma once

#include <memory>

#include "formats/storage/input_file.hpp"

namespace nxa {

/// `file`, which is no stream, for many short reads. Those that follow each other are served from
/// ever longer ones, so that scattered reads fetch little more than they need.
[[nodiscard]] std::shared_ptr<ByteSource> read_ahead(std::shared_ptr<InputFile> file);

}  // namespace nxa
