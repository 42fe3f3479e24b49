#include <lzma.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/fail.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/codecs/framing.hpp"

namespace nxa {
namespace {

/// The highest preset needs 65 MiB.
constexpr std::int64_t max_lzma_memory = 1 << 30;

/// No match reaches back before the first of the `decoded_bytes`, so that is window enough.
lzma_ret start_raw_lzma(lzma_stream& stream, std::span<const LzmaFilter> filters,
                        std::int64_t decoded_bytes) {
  if (filters.size() > LZMA_FILTERS_MAX) return LZMA_OPTIONS_ERROR;
  struct Settings {
    lzma_options_lzma lzma;
    lzma_options_delta delta;
    lzma_options_bcj branches;
  };
  std::array<Settings, LZMA_FILTERS_MAX> settings{};
  std::array<lzma_filter, LZMA_FILTERS_MAX + 1> chain{};
  chain[filters.size()].id = LZMA_VLI_UNKNOWN;
  for (std::size_t i = 0; i < filters.size(); ++i) {
    const LzmaFilter& filter = filters[i];
    auto& [lzma, delta, branches] = settings[i];
    if (filter.id == LZMA_FILTER_LZMA1 || filter.id == LZMA_FILTER_LZMA2) {
      lzma.dict_size = std::clamp<std::int64_t>(decoded_bytes, LZMA_DICT_SIZE_MIN, max_lzma_memory);
      lzma.lc = filter.literal_context_bits;
      lzma.lp = filter.literal_position_bits;
      lzma.pb = filter.position_bits;
      chain[i] = {filter.id, &lzma};
    } else if (filter.id == LZMA_FILTER_DELTA) {
      delta.dist = filter.distance;
      chain[i] = {filter.id, &delta};
    } else if (filter.id <= 0xff) {  // Those for machine code.
      branches.start_offset = filter.start_offset;
      chain[i] = {filter.id, &branches};
    } else {
      return LZMA_OPTIONS_ERROR;
    }
  }
  return lzma_raw_decoder(&stream, chain.data());
}

}  // namespace

void lzma_decode(ChunkBytes& chunk, std::span<const LzmaFilter> filters, std::int64_t most_bytes) {
  const std::span<const std::byte> from = chunk.bytes();
  const std::span<std::byte> to = next_at_most(chunk, most_bytes, highest_ratio::lzma);
  lzma_stream stream = LZMA_STREAM_INIT;
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> ending(&stream, lzma_end);
  lzma_ret result = filters.empty() ? lzma_auto_decoder(&stream, max_lzma_memory, LZMA_CONCATENATED)
                                    : start_raw_lzma(stream, filters, std::ssize(to));
  stream.next_in = reinterpret_cast<const std::uint8_t*>(from.data());
  stream.avail_in = from.size();
  stream.next_out = reinterpret_cast<std::uint8_t*>(to.data());
  stream.avail_out = to.size();
  while (result == LZMA_OK) result = lzma_code(&stream, LZMA_FINISH);

  if (result == LZMA_MEM_ERROR) fail("out of memory");
  if (result == LZMA_MEMLIMIT_ERROR) {
    fail_damaged("its LZMA dictionary is past the limit of {}", size_text(max_lzma_memory));
  }
  if (result == LZMA_BUF_ERROR) {
    if (stream.avail_in == 0) fail_damaged("it is cut off");
    fail_damaged("it decodes to more bytes than a chunk has");
  }
  if (result != LZMA_STREAM_END) fail_damaged("its LZMA stream is invalid");
  chunk.shrink(std::int64_t(stream.total_out));
}

}  // namespace nxa
