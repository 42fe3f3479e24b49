// From a chunk's elements to its record, and back.
#pragma once

#include <cstdint>
#include <string>

#include "engine/box.hpp"
#include "formats/native/description.hpp"
#include "formats/native/record.hpp"

namespace nxa::native {

struct EncodedChunk {
  Filter filter;
  Bytes bytes;  ///< Within `elements` if they are stored as they are, else in `work`.
};

/// `elements` are those of the array's chunk that has this `shape`, as a dense Block. They lie
/// outside `work`. `level` is zstd's.
[[nodiscard]] EncodedChunk encode_chunk(const Description& array, const Dims& shape, Bytes elements,
                                        int level, ChunkBytes& work);

/// Reads chunk `number`, which holds the elements of `box`, from `record`, and gives them as a
/// dense Block. They are in `work`, or at `place` if one is given and that saves a copy. Throws
/// Damage, which starts with `label`, also if there is no record or it is of something else.
[[nodiscard]] const std::byte* read_chunk(InputFile& file, const std::optional<Record>& record,
                                          const Description& array, const std::string& label,
                                          std::int64_t number, const Box& box, ChunkBytes& work,
                                          std::byte* place = nullptr);

}  // namespace nxa::native
