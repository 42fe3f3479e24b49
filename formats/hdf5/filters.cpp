#include "formats/hdf5/filters.hpp"

#include <algorithm>
#include <span>

#include "formats/common/codecs.hpp"

namespace nxa::hdf5 {

/// What is known of a filter. One without a decoder is left to the library.
struct FilterCodec {
  using Values = std::span<const unsigned>;

  H5Z_filter_t id;
  std::string_view name;
  bool compresses = true;
  std::size_t least_values = 0;
  void (*decode)(ChunkBytes& chunk, Values values, std::int64_t most_bytes) = nullptr;
  void (*encode)(ChunkBytes& chunk, Values values) = nullptr;
};

namespace {

using Values = FilterCodec::Values;

constexpr FilterCodec codecs[] = {
    {.id = H5Z_FILTER_DEFLATE,
     .name = "gzip",
     .decode = [](ChunkBytes& chunk, Values, std::int64_t most) { zlib_decode(chunk, most); },
     .encode = [](ChunkBytes& chunk, Values values) { zlib_encode(chunk, int(values[0])); }},
    {.id = H5Z_FILTER_SHUFFLE,
     .name = "shuffle",
     .compresses = false,
     .least_values = 1,
     .decode = [](ChunkBytes& chunk, Values values, std::int64_t) { unshuffle(chunk, values[0]); },
     .encode = [](ChunkBytes& chunk, Values values) { shuffle(chunk, values[0]); }},
    {.id = H5Z_FILTER_FLETCHER32,
     .name = "fletcher32",
     .compresses = false,
     .decode = [](ChunkBytes& chunk, Values, std::int64_t) { fletcher32_decode(chunk); }},
    {.id = H5Z_FILTER_SZIP, .name = "szip"},
    {.id = H5Z_FILTER_NBIT, .name = "nbit"},
    {.id = H5Z_FILTER_SCALEOFFSET, .name = "scaleoffset"},
    {.id = 305, .name = "lzo"},
    {.id = 307, .name = "bzip2"},
    {.id = 32000, .name = "lzf"},
    {.id = 32001, .name = "blosc"},
    {.id = 32004, .name = "lz4"},
    {.id = 32008, .name = "bitshuffle"},
    {.id = 32013, .name = "zfp"},
    {.id = 32015, .name = "zstd"},
    {.id = 32026, .name = "blosc2"},
};

}  // namespace

Filters::Filters(hid_t properties) : filters_(check(H5Pget_nfilters(properties))) {
  unsigned position = 0;
  for (Filter& filter : filters_) {
    char name[64] = "";
    unsigned flags = 0;
    std::size_t count = 32;
    filter.values.resize(count);
    filter.id = check(H5Pget_filter2(properties, position++, &flags, &count, filter.values.data(),
                                     sizeof name, name, nullptr));
    filter.values.resize(std::min(count, filter.values.size()));

    const FilterCodec* codec = std::ranges::find(codecs, filter.id, &FilterCodec::id);
    if (codec != std::end(codecs) && count >= codec->least_values) filter.codec = codec;
    filter.name = filter.codec != nullptr ? codec->name : name;
  }
}

std::string Filters::compression() const {
  for (auto filter = filters_.rbegin(); filter != filters_.rend(); ++filter) {
    if (filter->codec == nullptr || filter->codec->compresses) return filter->name;
  }
  return "";
}

bool Filters::decodable() const {
  return std::ranges::all_of(filters_, [](const Filter& filter) {
    return filter.codec != nullptr && filter.codec->decode != nullptr;
  });
}

void Filters::require_in_library() const {
  for (const Filter& filter : filters_) {
    if (H5Zfilter_avail(filter.id) > 0) continue;
    const std::string name = filter.name.empty() ? "" : " (" + filter.name + ")";
    throw Obstacle(fmt::format("the unknown filter {}{}", filter.id, name));
  }
}

void Filters::decode(ChunkBytes& chunk, std::uint32_t skipped, std::int64_t chunk_bytes) const {
  // Between two filters, a checksum or incompressible data may make a chunk a little larger.
  const std::int64_t most_bytes = chunk_bytes + chunk_bytes / 128 + 64;
  for (int i = int(filters_.size()) - 1; i >= 0; --i) {
    if ((skipped >> i & 1) == 0) filters_[i].codec->decode(chunk, filters_[i].values, most_bytes);
  }
  if (chunk.size() != chunk_bytes) fail("it holds {} bytes, not {}", chunk.size(), chunk_bytes);
}

void Filters::encode(ChunkBytes& chunk) const {
  for (const Filter& filter : filters_) filter.codec->encode(chunk, filter.values);
}

}  // namespace nxa::hdf5
