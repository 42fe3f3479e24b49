#include "formats/codecs/quick_deflate.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>

#include "array/memory.hpp"
#include "base/shared_library.hpp"
#include "nxa/error.hpp"

namespace nxa {
namespace {

struct Isal {
  SharedLibrary library{"libisal.so.2"};
  NXA_LOADED_FUNCTION(isal_deflate_stateless_init, decltype(::isal_deflate_stateless_init))
  NXA_LOADED_FUNCTION(isal_deflate_stateless, decltype(::isal_deflate_stateless))
};

std::optional<Isal> load_isal() try { return Isal(); } catch (const Error&) {
  return std::nullopt;
}

// A thorough search for matches gains little where less of the bytes is left than the first, as in
// masks and labels, or more than the second, as in noisy numbers.
constexpr double little_left = 0.02;
constexpr double much_left = 0.4;

constexpr std::size_t sampled_places = 16;

/// Whether stretches recur, as equal rows do, from further back than ISA-L remembers.
bool has_far_repeats(std::span<const std::byte> from) {
  constexpr std::size_t stretch = 64;
  constexpr std::size_t near = 2 << 10;
  constexpr std::size_t window = 32 << 10;
  const auto recurs = [&](std::size_t place, std::size_t reach) {
    reach = std::min(reach, place);
    return memmem(&from[place - reach], reach + stretch - 1, &from[place], stretch) != nullptr;
  };
  const std::size_t places = std::clamp<std::size_t>(from.size() / window, 4, sampled_places);
  int far = 0;
  for (std::size_t i = 1; i <= places; ++i) {
    const std::size_t place = (from.size() - stretch) * i / places;
    far += !recurs(place, near) && recurs(place, window) ? 1 : 0;
  }
  return far > 1;
}

/// What is left of pieces from all over `from`; nothing if it is too short to be worth sampling.
std::optional<double> left_of_sample(std::span<const std::byte> from, std::span<std::byte> room) {
  constexpr std::size_t piece = 2 << 10;
  const std::size_t pitch = from.size() / sampled_places;
  if (pitch < 4 * piece) return std::nullopt;
  const std::span<std::byte> sample = room.first(sampled_places * piece);
  for (std::size_t i = 0; i < sampled_places; ++i) {
    std::memcpy(&sample[i * piece], &from[i * pitch + (pitch - piece) / 2], piece);
  }
  const auto size = quick_deflate(sample, room.subspan(sample.size()), DeflateFrame::zlib);
  return size ? std::optional(double(*size) / double(sample.size())) : std::nullopt;
}

}  // namespace

std::optional<std::size_t> quick_deflate(std::span<const std::byte> from, std::span<std::byte> to,
                                         DeflateFrame frame) {
  static const std::optional<Isal> isal = load_isal();
  if (!isal || to.size() > UINT32_MAX) return std::nullopt;
  thread_local const auto stream = std::make_unique<isal_zstream>();
  thread_local Scratch tables;
  isal->isal_deflate_stateless_init(stream.get());
  stream->level = 2;
  stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
  stream->level_buf = reinterpret_cast<std::uint8_t*>(tables.take(stream->level_buf_size));
  stream->gzip_flag = frame == DeflateFrame::zlib ? IGZIP_ZLIB : IGZIP_GZIP;
  stream->end_of_stream = 1;
  stream->next_in = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(from.data()));
  stream->avail_in = from.size();
  stream->next_out = reinterpret_cast<std::uint8_t*>(to.data());
  stream->avail_out = to.size();
  if (isal->isal_deflate_stateless(stream.get()) != COMP_OK) return std::nullopt;
  return stream->total_out;
}

std::optional<std::size_t> quick_deflate_if_good(std::span<const std::byte> from,
                                                 std::span<std::byte> to, DeflateFrame frame) {
  // A sample saves the attempt. It deflates worse than the whole where little is left.
  const std::optional<double> sampled = left_of_sample(from, to);
  if (sampled && *sampled > 3 * little_left && *sampled < much_left) return std::nullopt;

  const std::optional<std::size_t> size = quick_deflate(from, to, frame);
  if (!size) return std::nullopt;
  const double left = double(*size) / double(from.size());
  return left < little_left || (left > much_left && !has_far_repeats(from)) ? size : std::nullopt;
}

}  // namespace nxa
