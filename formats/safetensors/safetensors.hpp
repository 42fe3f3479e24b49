#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// One file of tensors, or a checkpoint of several with an index. The metadata is the root group's
/// attributes.
extern const Format safetensors_format;

namespace safetensors {

[[nodiscard]] std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                                  const ReadOptions& options);

[[nodiscard]] std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                                    const WriteOptions& options);

}  // namespace safetensors
}  // namespace nxa
