#include "formats/hdf5/filters.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include "base/fail.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/codecs/compression.hpp"
#include "formats/codecs/framing.hpp"
#include "formats/hdf5/filter_lengths.hpp"

namespace nxa::hdf5 {

/// What is known of a filter. One without a decoder is left to the library.
struct FilterCodec {
  using Values = FilterValues;

  H5Z_filter_t id;
  std::string_view name;
  bool compresses = true;
  std::size_t least_values = 0;
  void (*decode)(ChunkBytes& chunk, Values values, std::int64_t most_bytes) = nullptr;
  void (*encode)(ChunkBytes& chunk, Values values) = nullptr;
  std::optional<std::int64_t> (*length)(ChunkBytes& chunk, Values values,
                                        std::int64_t most_bytes) = nullptr;
};

namespace {

using Values = FilterCodec::Values;

constexpr H5Z_filter_t bzip2_filter = 307;
constexpr H5Z_filter_t lzf_filter = 32000;
constexpr H5Z_filter_t blosc_filter = 32001;
constexpr H5Z_filter_t lz4_filter = 32004;
constexpr H5Z_filter_t bitshuffle_filter = 32008;
constexpr H5Z_filter_t zstd_filter = 32015;

template <void (*decode)(ChunkBytes&, std::int64_t)>
void without_values(ChunkBytes& chunk, Values /*values*/, std::int64_t most_bytes) {
  decode(chunk, most_bytes);
}

void decode_bitshuffle(ChunkBytes& chunk, Values values, std::int64_t most_bytes) {
  const auto value = [&](std::size_t i) { return i < values.size() ? values[i] : 0; };
  Bitshuffle settings{.element_bytes = value(2), .block_elements = value(3)};
  switch (value(4)) {
    case 0: break;
    case 2: settings.codec = Bitshuffle::Codec::lz4; break;
    case 3: settings.codec = Bitshuffle::Codec::zstd; break;
    default: fail("it is bitshuffled with the unknown compressor {}", value(4));
  }
  bitshuffle_decode(chunk, settings, most_bytes);
}

constexpr FilterCodec codecs[] = {
    {.id = H5Z_FILTER_DEFLATE,
     .name = "gzip",
     .decode = without_values<zlib_decode>,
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
    {.id = H5Z_FILTER_SZIP, .name = "szip", .length = szip_length},
    {.id = H5Z_FILTER_NBIT, .name = "nbit", .length = nbit_length},
    {.id = H5Z_FILTER_SCALEOFFSET, .name = "scaleoffset", .length = scale_offset_length},
    {.id = 305, .name = "lzo"},
    {.id = bzip2_filter, .name = "bzip2", .decode = without_values<bzip2_decode>},
    {.id = lzf_filter, .name = "lzf", .decode = without_values<lzf_decode>},
    {.id = blosc_filter, .name = "blosc", .decode = without_values<blosc_decode>},
    {.id = lz4_filter, .name = "lz4", .decode = without_values<lz4_blocks_decode>},
    {.id = bitshuffle_filter, .name = "bitshuffle", .least_values = 3, .decode = decode_bitshuffle},
    {.id = 32013, .name = "zfp"},
    {.id = zstd_filter,
     .name = "zstd",
     .decode = without_values<zstd_decode>,
     .encode = [](ChunkBytes& chunk, Values values) { zstd_encode(chunk, int(values[0])); }},
    {.id = 32026, .name = "blosc2"},
};

const FilterCodec* find_codec(H5Z_filter_t id) {
  const FilterCodec* codec = std::ranges::find(codecs, id, &FilterCodec::id);
  return codec != std::end(codecs) ? codec : nullptr;
}

/// The library does not tell a filter the chunk's size. Most codecs take only what a chunk states.
std::int64_t room_for(H5Z_filter_t id, Values values, std::span<const std::byte> stored) {
  constexpr std::uint64_t largest_chunk = std::uint64_t{1} << 32;
  std::uint64_t room = largest_chunk;
  if (id == zstd_filter) room = zstd_stated_bytes(stored, largest_chunk);
  if (id == lzf_filter && values.size() > 2 && values[2] > 0) room = 2 * std::uint64_t{values[2]};
  return std::int64_t(std::min(room, largest_chunk));
}

/// An H5Z_func_t. It fails to encode, upon which the library stores a chunk without the filter.
template <H5Z_filter_t id>
std::size_t decode_for_library(unsigned flags, std::size_t count, const unsigned* values,
                               std::size_t size, std::size_t* capacity, void** buffer) noexcept {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  try {
    // The thread's shared buffers may be the ones that the library is reading into.
    thread_local ChunkBytes chunk;
    std::copy_n(static_cast<const std::byte*>(*buffer), size, chunk.next(size).data());
    find_codec(id)->decode(chunk, {values, count}, room_for(id, {values, count}, chunk.bytes()));
    void* decoded = chunk.size() > 0 ? H5resize_memory(*buffer, chunk.size()) : nullptr;
    if (decoded == nullptr) return 0;
    std::ranges::copy(chunk.bytes(), static_cast<std::byte*>(decoded));
    *buffer = decoded;
    return *capacity = chunk.size();
  } catch (const std::exception&) {
    return 0;
  }
}

template <H5Z_filter_t id>
void register_filter() {
  const H5Z_class2_t filter{.version = H5Z_CLASS_T_VERS,
                            .id = id,
                            .encoder_present = 1,
                            .decoder_present = 1,
                            .name = find_codec(id)->name.data(),
                            .filter = decode_for_library<id>};
  check(H5Zregister(&filter));
}

}  // namespace

void register_filters() {
  register_filter<bzip2_filter>();
  register_filter<lzf_filter>();
  register_filter<blosc_filter>();
  register_filter<lz4_filter>();
  register_filter<bitshuffle_filter>();
  register_filter<zstd_filter>();
}

void set_filters(hid_t properties, const Compression& compression, int element_bytes) {
  if (compression.codec == Compression::Codec::none) return;
  if (element_bytes > 1) check(H5Pset_shuffle(properties));
  if (compression.codec == Compression::Codec::gzip) {
    check(H5Pset_deflate(properties, level_of(compression)));
    return;
  }
  // Optional, so that a library without the filter can still write to the dataset.
  const unsigned level = level_of(compression);
  check(H5Pset_filter(properties, zstd_filter, H5Z_FLAG_OPTIONAL, 1, &level));
}

Filters::Filters(hid_t properties) : filters_(check(H5Pget_nfilters(properties))) {
  unsigned position = 0;
  for (Filter& filter : filters_) {
    char name[64] = "";
    unsigned flags = 0;
    std::size_t count = 256;  // The most that the library gives.
    filter.values.resize(count);
    filter.id = check(H5Pget_filter2(properties, position++, &flags, &count, filter.values.data(),
                                     sizeof name, name, nullptr));
    filter.values.resize(std::min(count, filter.values.size()));

    const FilterCodec* codec = find_codec(filter.id);
    if (codec != nullptr && count >= codec->least_values) filter.codec = codec;
    filter.name = filter.codec != nullptr ? codec->name : name;
  }
}

void Filters::Filter::carry(Cargo& cargo) {
  cargo(id, name, values);
  if (cargo.arrives()) codec = find_codec(id);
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

bool Filters::measurable() const {
  return std::ranges::all_of(filters_, [](const Filter& filter) {
    return filter.codec != nullptr &&
           (filter.codec->decode != nullptr || filter.codec->length != nullptr);
  });
}

double Filters::highest_ratio() const {
  // Scale-offset keeps any constant chunk in a few bytes.
  if (!decodable()) return std::numeric_limits<double>::infinity();
  double ratio = 1;
  for (const Filter& filter : filters_) {
    if (!filter.codec->compresses) continue;
    ratio *= filter.id == bzip2_filter ? highest_ratio::bzip2 : highest_ratio::zstd;
  }
  return ratio;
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
  const std::int64_t stored_bytes = chunk.size();
  const auto require_whole = [&](std::int64_t bytes) {
    if (bytes != chunk_bytes) fail_damaged("it holds {} bytes, not {}", bytes, chunk_bytes);
  };
  for (int i = int(filters_.size()) - 1; i >= 0; --i) {
    if ((skipped >> i & 1) != 0) continue;
    const auto& [id, name, values, codec] = filters_[i];
    if (codec->decode != nullptr) {
      if (codec->compresses) check_expansion(stored_bytes, chunk, most_bytes);
      codec->decode(chunk, values, most_bytes);
      continue;
    }
    // The filters that came before this one cannot be undone, but a shuffle keeps the length.
    const std::optional<std::int64_t> length = codec->length(chunk, values, most_bytes);
    const auto shuffles = [](const Filter& filter) { return filter.id == H5Z_FILTER_SHUFFLE; };
    if (length && std::all_of(filters_.begin(), filters_.begin() + i, shuffles))
      require_whole(*length);
    return;
  }
  require_whole(chunk.size());
}

void Filters::encode(ChunkBytes& chunk) const {
  for (const Filter& filter : filters_) filter.codec->encode(chunk, filter.values);
}

}  // namespace nxa::hdf5
