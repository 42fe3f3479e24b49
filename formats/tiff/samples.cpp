#include "formats/tiff/samples.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "formats/codecs/codecs.hpp"
#include "kernels/cast.hpp"
#include "kernels/copy.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::tiff {
namespace {

/// Adds to each lane all that come before it, in steps that double.
template <std::size_t apart = 1, class Vector, std::size_t... lane>
Vector running_sums(Vector words, std::index_sequence<lane...> lanes) {
  if constexpr (apart < sizeof...(lane)) {
    words += __builtin_shufflevector(Vector{}, words, (sizeof...(lane) - apart + lane)...);
    return running_sums<2 * apart>(words, lanes);
  } else {
    return words;
  }
}

/// Sums the row's whole vectors, and returns how many words those are.
template <class Word>
std::int64_t accumulate_vectors(std::span<std::byte> row) {
  using Vector [[gnu::vector_size(16)]] = Word;
  constexpr int lanes = sizeof(Vector) / sizeof(Word);
  const auto count = std::int64_t(row.size() / sizeof(Vector));
  Vector before{};
  for (std::int64_t i = 0; i < count; ++i) {
    Vector words;
    std::memcpy(&words, &row[i * sizeof(Vector)], sizeof(Vector));
    const Vector sums = running_sums(words, std::make_index_sequence<lanes>());
    words = sums + before;
    std::memcpy(&row[i * sizeof(Vector)], &words, sizeof(Vector));
    before += sums[lanes - 1];
  }
  return count * lanes;
}

/// Adds to each word the one that lies `apart` before it.
template <class Word>
void accumulate(std::span<std::byte> row, std::int64_t apart) {
  if (apart == 1 && row.size() >= 16) {
    row = row.subspan((accumulate_vectors<Word>(row) - 1) * sizeof(Word));
  }
  std::byte* data = row.data();
  const std::int64_t count = std::ssize(row) / std::int64_t{sizeof(Word)};
  // A sum that stays in a register need not wait for the store before it.
  for (std::int64_t first = 0; first < apart; ++first) {
    Word sum = 0;
#pragma GCC unroll 8
    for (std::int64_t i = first; i < count; i += apart) {
      sum += load_unaligned<Word>(data, i);
      store_unaligned(sum, data, i);
    }
  }
}

/// The row holds a plane of each byte, the highest first.
void undo_floating(std::span<std::byte> row, std::int64_t apart, int width) {
  accumulate<std::uint8_t>(row, apart);
  thread_local Scratch scratch;
  std::byte* planes = scratch.take(std::ssize(row));
  const std::int64_t count = std::ssize(row) / width;
  for (int plane = 0; plane < width; ++plane) {
    std::memcpy(planes + plane * count, row.data() + (width - 1 - plane) * count, count);
  }
  unshuffle({planes, row.size()}, row.data(), width);
}

/// It has a sign, 7 bits of exponent and 16 of fraction.
float from_float24(std::uint32_t bits) {
  const int exponent = int(bits >> 16 & 0x7f);
  const auto fraction = float(bits & 0xffff);
  float value =
      exponent == 0 ? std::ldexp(fraction, -78) : std::ldexp(fraction + 0x1p16F, exponent - 79);
  if (exponent == 0x7f) {
    using Limits = std::numeric_limits<float>;
    value = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
  }
  return (bits >> 23) != 0 ? -value : value;
}

/// Integers start at the highest bit of a byte. Floats are little-endian by now.
template <class Word>
void widen_row(const std::byte* from, std::byte* to, std::int64_t count, const Form& form) {
  const int bits = form.bits;
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  const std::uint64_t sign = form.sample_format == SampleFormat::signed_integer ? mask / 2 + 1 : 0;
  const bool is_float = form.sample_format == SampleFormat::floating;
  std::uint64_t held = 0;
  int held_bits = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    for (; held_bits < bits; held_bits += 8) held = held << 8 | std::to_integer<unsigned>(*from++);
    held_bits -= bits;
    std::uint64_t sample = held >> held_bits & mask;
    if (is_float) {
      const std::uint32_t stored = __builtin_bswap32(std::uint32_t(sample)) >> 8;
      sample = std::bit_cast<std::uint32_t>(from_float24(stored));
    }
    store_unaligned(Word((sample ^ sign) - sign), to, i);
  }
}

void widen_bits(const std::byte* from, std::byte* to, std::int64_t count, const Form& form) {
  const std::int64_t whole = count / 8;
  for (std::int64_t i = 0; i < whole; ++i) {
    // The product has bit 7 - k of the byte at the top of its byte k.
    const std::uint64_t spread = std::to_integer<std::uint64_t>(from[i]) * 0x8040201008040201;
    store_unaligned(spread >> 7 & 0x0101010101010101, to, i);
  }
  widen_row<std::uint8_t>(from + whole, to + whole * 8, count % 8, form);
}

bool is_complex(const Form& form) { return form.sample_format >= SampleFormat::complex_integer; }

}  // namespace

void reverse_bits(std::span<std::byte> bytes) {
  for (std::byte& byte : bytes) {
    byte = byte >> 4 | byte << 4;
    byte = (byte & std::byte{0xcc}) >> 2 | (byte & std::byte{0x33}) << 2;
    byte = (byte & std::byte{0xaa}) >> 1 | (byte & std::byte{0x55}) << 1;
  }
}

bool has_byte_order(const Form& form) {
  return form.bits % 8 == 0 && (form.bits != 24 || form.sample_format == SampleFormat::floating);
}

void swap_samples(std::span<std::byte> rows, const Form& form) {
  const int width = form.bits / (is_complex(form) ? 16 : 8);
  if (width != 3) return swap_bytes(rows.data(), std::ssize(rows) / width, width);
  for (std::size_t at = 0; at < rows.size(); at += 3) std::swap(rows[at], rows[at + 2]);
}

void undo_predictor(std::span<std::byte> rows, const Form& form) {
  if (form.predictor == Predictor::none) return;
  const std::int64_t apart = form.piece[sample_axis];
  const std::int64_t row_bytes = form.row_bytes();
  for (; !rows.empty(); rows = rows.subspan(row_bytes)) {
    const std::span<std::byte> row = rows.first(row_bytes);
    switch (form.predictor == Predictor::floating ? 0 : form.bits) {
      case 8: accumulate<std::uint8_t>(row, apart); break;
      case 16: accumulate<std::uint16_t>(row, apart); break;
      case 32: accumulate<std::uint32_t>(row, apart); break;
      case 64: accumulate<std::uint64_t>(row, apart); break;
      default: undo_floating(row, apart, form.bits / 8);
    }
  }
}

bool has_whole_samples(const Form& form) { return form.bits == 8 * width_of(form.dtype().value()); }

void widen_samples(ChunkBytes& rows, const Form& form) {
  const Dtype dtype = form.dtype().value();
  const int width = width_of(dtype);
  const std::int64_t row_bytes = form.row_bytes();
  const std::int64_t length = form.piece[column_axis] * form.piece[sample_axis];
  const std::int64_t count = rows.size() / row_bytes;
  const std::byte* from = rows.bytes().data();
  std::byte* to = rows.next(count * length * width).data();
  if (is_complex(form)) {
    const Dtype part = form.bits == 32 ? Dtype::int16 : Dtype::int32;
    CastKernel(part, part_of(dtype), Overflow::warn)(from, to, 2 * count * length);
    return;
  }
  const auto widen = dtype == Dtype::boolean ? widen_bits
                     : width == 1            ? widen_row<std::uint8_t>
                     : width == 2            ? widen_row<std::uint16_t>
                                             : widen_row<std::uint32_t>;
  for (std::int64_t row = 0; row < count; ++row) {
    widen(from + row * row_bytes, to + row * length * width, length, form);
  }
}

void pack_booleans(ChunkBytes& rows, std::int64_t length) {
  const std::int64_t count = rows.size() / length;
  const std::byte* from = rows.bytes().data();
  std::byte* to = rows.next(count * ceil_div(length, 8)).data();
  for (std::int64_t row = 0; row < count; ++row, from += length) {
    for (std::int64_t first = 0; first < length; first += 8) {
      unsigned bits = 0;
      for (std::int64_t i = first; i < first + 8; ++i) {
        bits = bits << 1 | unsigned(i < length && from[i] != std::byte{0});
      }
      *to++ = std::byte(bits);
    }
  }
}

}  // namespace nxa::tiff
