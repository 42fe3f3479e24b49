// Kernels that move elements and keep their bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/block.hpp"

namespace nxa {

/// Copies between blocks of one shape and element width, whatever their strides. The blocks do not
/// overlap, and `to` reaches no element twice. Runs on the calling thread, and does not allocate.
/// May read, and ignore, the bytes between source elements that lie close together.
void copy_block(const ConstBlock& from, const Block& to);

/// Copies `count` words of `width` bytes, which are `from_step` and `to_step` bytes apart. Like the
/// members of records, they need not be aligned, nor a whole number of words apart.
void copy_words(const std::byte* from, std::int64_t from_step, std::byte* to, std::int64_t to_step,
                std::int64_t count, int width);

/// Makes sub-byte elements that take a byte each lie as in a Block.
void keep_low_bits(std::byte* data, std::int64_t count, int bits);

/// Reverses the bytes of each of `count` words of `width` bytes (1, 2, 4 or 8), in place.
void swap_bytes(std::byte* data, std::int64_t count, int width);

/// Spreads `count` packed elements of `bits` bits (1 or 4), from element `first` on, to a byte
/// each. Safe beside pack_elements on other elements of the same bytes.
void unpack_elements(const std::byte* packed, std::int64_t first, std::int64_t count, int bits,
                     std::byte* to);

/// Writes the element that starts at bit `shift` of each of `count` bytes to a byte of its own.
void pick_from_bytes(const std::byte* packed, std::int64_t count, int shift, int bits,
                     std::byte* to);

/// The inverse of unpack_elements, which changes no other bit. Bytes shared with other elements
/// change atomically, so threads may pack neighbouring runs at once.
void pack_elements(const std::byte* from, std::int64_t first, std::int64_t count, int bits,
                   std::byte* packed);

}  // namespace nxa
