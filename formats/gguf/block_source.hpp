#pragma once

#include <cstdint>
#include <memory>

#include "engine/source.hpp"
#include "formats/gguf/tensor_type.hpp"
#include "formats/storage/byte_source.hpp"

namespace nxa::gguf {

/// The float32 values of the quantised blocks from `offset` on, which `type` decodes. A run reads
/// only the blocks that it touches. `traits` gives the name and layout. `file` is not a stream.
[[nodiscard]] std::shared_ptr<FlatSource> block_source(std::shared_ptr<ByteSource> file,
                                                       SourceTraits traits, std::int64_t offset,
                                                       const TensorType& type, bool big_endian);

}  // namespace nxa::gguf
