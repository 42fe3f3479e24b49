#include "formats/hdf5/filter_lengths.hpp"

#ifdef NXA_HAS_SZIP
extern "C" {
#include <szlib.h>
}
#endif

#include <cmath>

#include "formats/codecs/framing.hpp"

namespace nxa::hdf5 {
namespace {

/// The bits that n-bit keeps of the datatype which `values` start to describe, and passes over
/// that. Nothing if they end first.
std::optional<double> take_kept_bits(FilterValues& values) {
  enum Class { atomic = 1, array, compound };
  const auto take = [&](std::size_t count) {
    const FilterValues taken = values.first(std::min(count, values.size()));
    values = values.subspan(taken.size());
    return taken.size() == count ? std::optional(taken.back()) : std::nullopt;
  };
  const std::optional<unsigned> kind = take(1);
  const std::optional<unsigned> bytes = take(1);
  if (!kind || !bytes) return std::nullopt;
  if (*kind == atomic) {
    const std::optional<unsigned> precision = take(2);  // After the byte order.
    return take(1) ? precision : std::nullopt;
  }
  if (*kind == array) {
    const unsigned each = values.size() > 1 ? std::max(values[1], 1U) : 1;
    const unsigned count = *bytes / each;
    const std::optional<double> bits = take_kept_bits(values);
    return bits ? std::optional(*bits * count) : std::nullopt;
  }
  if (*kind != compound) return 8.0 * *bytes;
  double sum = 0;
  for (unsigned members = take(1).value_or(1); members > 0; --members) {
    const std::optional<double> bits = take(1) ? take_kept_bits(values) : std::nullopt;
    if (!bits) return std::nullopt;
    sum += *bits;
  }
  return sum;
}

/// Both n-bit and scale-offset have the count of elements and their size in these places.
std::int64_t packed_length(std::span<const std::byte> packed, FilterValues values, double bits) {
  if (double(packed.size()) < std::ceil(bits * values[2] / 8)) fail_damaged("it is cut off");
  return std::int64_t(std::uint64_t{values[2]} * values[4]);
}

}  // namespace

std::optional<std::int64_t> nbit_length(ChunkBytes& chunk, FilterValues values,
                                        std::int64_t /*most_bytes*/) {
  const bool is_plain = values.size() > 1 && values[1] != 0;
  if (is_plain) return chunk.size();
  FilterValues type = values.subspan(std::min<std::size_t>(values.size(), 3));
  const std::optional<double> bits = take_kept_bits(type);
  return bits ? std::optional(packed_length(chunk.bytes(), values, *bits)) : std::nullopt;
}

std::optional<std::int64_t> scale_offset_length(ChunkBytes& chunk, FilterValues values,
                                                std::int64_t /*most_bytes*/) {
  constexpr unsigned decimal_scaling = 0;
  constexpr std::size_t header_bytes = 21;
  if (values.size() < 5) return std::nullopt;
  const bool keeps_all_bits = values[0] != decimal_scaling && values[1] == 8 * values[4];
  if (keeps_all_bits) return chunk.size();
  FrameReader from(chunk.bytes());
  const auto bits = load_unaligned<std::uint32_t>(from.take(header_bytes).data());
  return packed_length(from.rest(), values, bits);
}

std::optional<std::int64_t> szip_length(ChunkBytes& chunk, [[maybe_unused]] FilterValues values,
                                        std::int64_t most_bytes) {
  FrameReader from(chunk.bytes());
  std::size_t size = load_unaligned<std::uint32_t>(from.take(4).data());
  [[maybe_unused]] const std::span<std::byte> to =
      next_stated(chunk, size, most_bytes, highest_ratio::zstd);
#ifdef NXA_HAS_SZIP
  // The library divides by these.
  if (values.size() < 4 || values[1] == 0 || values[3] == 0)
    fail_damaged("its szip parameters are invalid");
  SZ_com_t settings{.options_mask = int(values[0]),
                    .bits_per_pixel = int(values[2]),
                    .pixels_per_block = int(values[1]),
                    .pixels_per_scanline = int(values[3])};
  if (SZ_BufftoBuffDecompress(to.data(), &size, from.rest().data(), from.rest().size(),
                              &settings) != SZ_OK) {
    fail_damaged("its szip stream is invalid");
  }
#endif
  return std::int64_t(size);
}

}  // namespace nxa::hdf5
