// Between the rows of a strip or tile, and elements.
#pragma once

#include <cstddef>
#include <span>

#include "formats/codecs/chunk_bytes.hpp"
#include "formats/tiff/page.hpp"

namespace nxa::tiff {

void reverse_bits(std::span<std::byte> bytes);

/// Whether the file's applies. As for tifffile, integers of 24 bits are packed like those of 23.
[[nodiscard]] bool has_byte_order(const Form& form);

/// Reverses the bytes of each sample, or of each part of a complex one.
void swap_samples(std::span<std::byte> rows, const Form& form);

/// The horizontal predictor takes little-endian samples. The floating one has a byte order of its
/// own, and gives little-endian ones.
void undo_predictor(std::span<std::byte> rows, const Form& form);

/// Whether its samples are elements as they are.
[[nodiscard]] bool has_whole_samples(const Form& form);

/// Turns rows of other samples into elements.
void widen_samples(ChunkBytes& rows, const Form& form);

/// Turns rows of `length` booleans into rows of bits.
void pack_booleans(ChunkBytes& rows, std::int64_t length);

}  // namespace nxa::tiff
