#include "formats/zarr/codecs.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/codecs/framing.hpp"
#include "formats/elements/strings.hpp"
#include "kernels/copy.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::zarr {
namespace {

/// Version 3 borrows version 2's codecs under a prefix.
std::string short_name(std::string name) {
  constexpr std::string_view prefix = "numcodecs.";
  return name.starts_with(prefix) ? name.substr(prefix.size()) : std::move(name);
}

/// The place of a setting's value among `words`, of which the first is the default.
int choice(const JsonValue& settings, std::string_view key,
           std::initializer_list<std::string_view> words) {
  const std::optional<JsonValue> value = settings.find(key);
  if (!value) return 0;
  const auto* found = std::ranges::find(words, value->string());
  if (found == words.end()) fail_damaged("its '{}' cannot be '{}'", key, value->text());
  return int(found - words.begin());
}

[[noreturn]] void refuse_codec(const std::string& name) {
  throw Unreadable(fmt::format("data behind the codec '{}', which nxa does not have", name), true);
}

void copy_into(ChunkBytes& chunk, std::span<const std::byte> bytes) {
  std::ranges::copy(bytes, chunk.next(std::ssize(bytes)).begin());
}

Dims inner_counts(const Dims& shard, const Codecs& codecs) {
  const Dims& inner = codecs.chunk();
  Dims counts;
  for (int axis = 0; axis < shard.size() && inner.size() == shard.size(); ++axis) {
    if (shard[axis] % inner[axis] == 0) counts.push_back(shard[axis] / inner[axis]);
  }
  if (counts.size() != shard.size() || inner.size() != shard.size()) {
    fail_damaged("its inner chunks {} do not divide its shards {}", inner, shard);
  }
  if (product(shard) / product(codecs.innermost_chunk()) > max_chunks_in_shard) {
    throw Unreadable(fmt::format("shards of more than the limit of {} chunks", max_chunks_in_shard),
                     true);
  }
  return counts;
}

Dims inverse_order(const Dims& order) {
  Dims inverse = order;
  for (int axis = 0; axis < order.size(); ++axis) inverse[int(order[axis])] = axis;
  return inverse;
}

/// None unless the data is raw, as a container names its own.
std::vector<LzmaFilter> lzma_filters(const JsonValue& settings) {
  constexpr std::int64_t raw = 3;
  const std::optional<JsonValue> container = settings.find("format");
  std::vector<LzmaFilter> filters;
  if (!container || container->integer() != raw) return filters;
  for (const JsonValue& stated : settings.at("filters").list()) {
    LzmaFilter& filter = filters.emplace_back();
    filter.id = stated.at("id").integer();
    const auto take = [&](std::string_view key, std::uint32_t& value) {
      if (const std::optional<JsonValue> found = stated.find(key)) value = found->integer();
    };
    take("lc", filter.literal_context_bits);
    take("lp", filter.literal_position_bits);
    take("pb", filter.position_bits);
    take("dist", filter.distance);
    take("start_offset", filter.start_offset);
  }
  return filters;
}

/// An offset and a length for each inner chunk.
Dims index_shape(Dims counts) {
  counts.push_back(2);
  return counts;
}

}  // namespace

Codecs Codecs::of_v2(const JsonValue& array, const ElementType& type, const Dims& chunk) {
  Codecs codecs(type, chunk);
  codecs.big_endian_ = type.big_endian;
  if (choice(array, "order", {"C", "F"}) == 1) std::ranges::reverse(codecs.order_);
  codecs.check_size();
  if (const std::optional<JsonValue> filters = array.find("filters")) {
    ElementType given = type;
    for (const JsonValue& filter : filters->list()) {
      const std::string name = filter.at("id").string();
      if (codecs.has_counted_strings() && name.starts_with("vlen-")) continue;
      if (const std::optional<NumberFilter> numbers = NumberFilter::named(name, filter, given)) {
        codecs.add_filter(name, *numbers);
        given = numbers->encoded();
      } else if (name != "bitround") {  // That only acts on writing.
        codecs.add_byte_codec(name, filter);
      }
    }
  }
  if (const std::optional<JsonValue> compressor = array.find("compressor")) {
    codecs.add_byte_codec(compressor->at("id").string(), *compressor);
  }
  return codecs;
}

Codecs Codecs::of_v3(const JsonValue& list, const ElementType& type, const Dims& chunk) {
  Codecs codecs(type, chunk);
  bool serialized = false;
  std::vector<std::pair<std::string, NumberFilter>> filters;
  for (const JsonValue& codec : list.list()) {
    const std::string name = name_in(codec);
    const JsonValue settings = settings_of(codec);
    if (serialized) {
      codecs.add_byte_codec(short_name(name), settings);
    } else if (name == "transpose") {
      // Early writers gave version 2's letters.
      const JsonValue order = settings.at("order");
      Dims axes = order.type() == JsonValue::Type::string ? all_axes(chunk.size()) : order.shape();
      if (!order.text().empty() && choice(settings, "order", {"C", "F"}) == 1) {
        std::ranges::reverse(axes);
      }
      const auto is_ordered = [](const auto& each) { return each.second.depends_on_order(); };
      if (std::ranges::any_of(filters, is_ordered)) refuse_codec("transpose after delta");
      codecs.add_transpose(axes);
    } else if (const std::optional<NumberFilter> numbers =
                   NumberFilter::named(short_name(name), settings,
                                       filters.empty() ? type : filters.back().second.encoded())) {
      filters.emplace_back(short_name(name), *numbers);
    } else if (short_name(name) != "bitround") {
      if (!filters.empty() && name != "bytes")
        refuse_codec(name + " after " + filters.back().first);
      serialized = codecs.set_serializer(name, settings);
      if (!serialized) refuse_codec(name);
      for (auto& [filter_name, filter] : filters) {
        const bool is_last = &filter == &filters.back().second;
        filter.set_stored_order(is_last && std::exchange(codecs.big_endian_, false));
        codecs.add_filter(filter_name, filter);
      }
    }
  }
  if (!serialized) fail_damaged("none of its codecs turns elements into bytes");
  if (codecs.plain_sharding() == nullptr) codecs.check_size();
  return codecs;
}

void Codecs::add_transpose(const Dims& order) {
  if (!std::ranges::is_permutation(order, order_)) {
    fail_damaged("its transpose order {} does not name each axis once", order);
  }
  order_ = pick(order_, order);
}

bool Codecs::set_serializer(const std::string& name, const JsonValue& settings) {
  if (has_counted_strings() && name != "sharding_indexed")
    return name == "vlen-utf8" || name == "vlen-bytes";
  if (name == "bytes") {
    big_endian_ = choice(settings, "endian", {"little", "big"}) == 1;
  } else if (name == "sharding_indexed") {
    sharding_ = std::make_shared<Sharding>(settings, ElementType{.dtype = dtype_, .text = text_},
                                           stored_shape());
  } else if (name == "packbits" && (dtype_ == Dtype::boolean || is_sub_byte(dtype_))) {
    if (settings.find("first_bit") || settings.find("last_bit")) return false;
    const int padding = choice(settings, "padding_encoding", {"none", "first_byte", "last_byte"});
    packed_ = true;
    bytes_before_ = padding == 1 ? 1 : 0;
    bytes_after_ = padding == 2 ? 1 : 0;
  } else {
    return false;
  }
  return true;
}

void Codecs::add_byte_codec(const std::string& name, const JsonValue& settings) {
  ByteCodec codec{name};
  if (name == "zstd") {
    codec.decode = zstd_decode;
  } else if (name == "blosc") {
    codec.decode = blosc_decode;
  } else if (name == "gzip") {
    codec.decode = gzip_decode;
  } else if (name == "zlib") {
    codec.decode = zlib_decode;
  } else if (name == "lz4") {
    codec.decode = lz4_decode;
  } else if (name == "bz2") {
    codec.decode = bzip2_decode;
  } else if (name == "lzma") {
    codec.decode = [filters = lzma_filters(settings)](ChunkBytes& chunk, std::int64_t most_bytes) {
      lzma_decode(chunk, filters, most_bytes);
    };
  } else if (name == "crc32c" || name == "fletcher32") {
    if (choice(settings, "location", {"end", "start"}) == 1) refuse_codec(name + " at the start");
    const auto check = name == "crc32c" ? crc32c_decode : fletcher32_decode;
    codec = {name, [check](ChunkBytes& chunk, std::int64_t) { check(chunk); }, false, 4};
  } else if (name == "shuffle") {
    const std::optional<JsonValue> size = settings.find("elementsize");
    const std::int64_t width = std::max<std::int64_t>(size ? size->integer() : 4, 1);
    codec = {name, [width](ChunkBytes& chunk, std::int64_t) { unshuffle(chunk, width); }, false};
  } else {
    refuse_codec(name);
  }
  codec.filtered_bytes = filtered_bytes_;
  byte_codecs_.push_back(std::move(codec));
}

void Codecs::add_filter(const std::string& name, const NumberFilter& filter) {
  check_size();
  byte_codecs_.push_back({.name = name,
                          .decode = std::bind_front(&NumberFilter::decode, filter),
                          .compresses = false,
                          .is_filter = true,
                          .filtered_bytes = filtered_bytes_});
  filtered_bytes_ = filter.encoded_bytes(filtered_bytes_.value_or(serialized_bytes()));
  check_size();
}

void Codecs::check_size() const {
  const std::int64_t width =
      std::max<std::int64_t>(width_of(dtype_), text_ ? padded_bytes(*text_) : 0);
  if (product(chunk_) <= max_chunk_bytes / width && filtered_bytes_ <= max_chunk_bytes) return;
  throw Unreadable(fmt::format("chunks of more than the limit of {}", size_text(max_chunk_bytes)),
                   true);
}

Dims Codecs::innermost_chunk() const {
  return sharding_ ? pick(sharding_->inner().innermost_chunk(), inverse_order(order_)) : chunk_;
}

std::string Codecs::compression() const {
  const auto found = std::ranges::find(byte_codecs_, true, &ByteCodec::compresses);
  if (found != byte_codecs_.end()) return found->name;
  return sharding_ ? sharding_->inner().compression() : "";
}

const Sharding* Codecs::plain_sharding() const {
  return byte_codecs_.empty() && std::ranges::is_sorted(order_) ? sharding_.get() : nullptr;
}

std::int64_t Codecs::serialized_bytes() const {
  if (text_)
    return has_counted_strings() ? max_counted_bytes : product(chunk_) * padded_bytes(*text_);
  if (!packed_) return product(chunk_) * width_of(dtype_);
  const Dtype packed = dtype_ == Dtype::boolean ? Dtype::bit : dtype_;
  return bytes_before_ + packed_bytes(packed, product(chunk_)) + bytes_after_;
}

std::int64_t Codecs::most_stored_bytes() const {
  return with_slack(filtered_bytes_.value_or(serialized_bytes()));
}

std::int64_t Codecs::with_slack(std::int64_t bytes) const {
  // Each inner chunk may bring its codecs' headers.
  constexpr std::int64_t framing = 1024;
  const std::int64_t pieces = sharding_ ? product(sharding_->counts()) : 1;
  return 2 * bytes + pieces * framing + (64 << 10);
}

void Codecs::decode(ChunkBytes& chunk) const {
  decode_bytes(chunk);
  deserialize(chunk);
  if (std::ranges::is_sorted(order_)) return;
  const ConstBlock stored = dense_block(chunk.bytes().data(), dtype_, stored_shape());
  copy_block(stored, dense_block(chunk.next(chunk.size()).data(), dtype_, chunk_).permuted(order_));
}

void Codecs::decode_parts(ChunkBytes& chunk, const VisitPart& visit) const {
  if (!sharding_) {
    decode(chunk);
    visit(Dims::filled(chunk_.size(), 0), dense_block(chunk.bytes().data(), dtype_, chunk_));
    return;
  }
  decode_bytes(chunk);
  const Dims back = inverse_order(order_);
  sharding_->decode_parts(chunk.bytes(), [&](const Dims& start, const ConstBlock& elements) {
    visit(pick(start, back), elements.permuted(back));
  });
}

void Codecs::decode_bytes(ChunkBytes& chunk) const {
  const std::int64_t stored_bytes = chunk.size();
  for (const ByteCodec& codec : std::views::reverse(byte_codecs_)) {
    const bool gives_elements =
        !sharding_ && std::all_of(byte_codecs_.data(), &codec, std::mem_fn(&ByteCodec::is_filter));
    std::int64_t most_bytes = codec.filtered_bytes.value_or(serialized_bytes());
    if (!gives_elements) most_bytes = with_slack(most_bytes);
    if (has_counted_strings() && codec.name == "zstd")
      most_bytes = std::int64_t(
          std::min<std::uint64_t>(zstd_stated_bytes(chunk.bytes(), most_bytes), most_bytes));
    if (codec.compresses) check_expansion(stored_bytes, chunk, most_bytes);
    if (codec.is_filter) check_expansion(stored_bytes, most_bytes);
    codec.decode(chunk, most_bytes);
  }
}

void Codecs::deserialize(ChunkBytes& chunk) const {
  if (!has_counted_strings() && chunk.size() != serialized_bytes()) {
    fail_damaged("it holds {} bytes, not {}", chunk.size(), serialized_bytes());
  }
  std::byte* data = chunk.bytes().data();
  if (text_) {
    if (big_endian_ && !text_->is_bytes && !has_counted_strings())
      swap_bytes(data, chunk.size() / 4, 4);
    number_strings(chunk);
  } else if (packed_) {
    const int bits = dtype_ == Dtype::boolean ? 1 : bits_of(dtype_);
    const std::int64_t count = product(chunk_);
    unpack_elements(data + bytes_before_, 0, count, bits, chunk.next(count).data());
  } else if (is_sub_byte(dtype_)) {
    keep_low_bits(data, chunk.size(), bits_of(dtype_));
  } else if (big_endian_) {
    const int width = width_of(part_of(dtype_));
    swap_bytes(data, chunk.size() / width, width);
  }
}

void Codecs::number_strings(ChunkBytes& chunk) const {
  std::string_view rest(reinterpret_cast<const char*>(chunk.bytes().data()), chunk.size());
  const std::int64_t count = product(chunk_);
  const bool is_counted = has_counted_strings();
  if (is_counted && (std::int64_t(take_count(rest)) != count || std::ssize(rest) / 4 < count))
    fail_damaged("it does not hold {} strings", count);
  std::byte* to = chunk.next(count * width_of(dtype_)).data();
  for (std::int64_t i = 0; i < count; ++i) {
    const std::size_t size = is_counted ? take_count(rest) : padded_bytes(*text_);
    if (size > rest.size()) fail_damaged("it is cut off");
    const std::string_view stored = rest.substr(0, size);
    const std::int64_t number =
        is_counted ? text_->lexicon->number_of(stored) : number_of_padded(stored, *text_);
    std::memcpy(to + i * sizeof number, &number, sizeof number);
    rest.remove_prefix(size);
  }
}

Sharding::Sharding(const JsonValue& settings, const ElementType& type, const Dims& shard)
    : inner_(Codecs::of_v3(settings.at("codecs"), type, chunk_shape(settings.at("chunk_shape")))),
      counts_(inner_counts(shard, inner_)),
      index_(Codecs::of_v3(settings.at("index_codecs"), {Dtype::uint64}, index_shape(counts_))),
      index_first_(choice(settings, "index_location", {"end", "start"}) == 1) {
  inner_.check_size();
  if (index_.sharding_ || index_.filtered_bytes_ || !index_.compression().empty()) {
    fail_damaged("its shards' index has no fixed size");
  }
}

Sharding::Range Sharding::index_range(std::int64_t shard_bytes) const {
  std::int64_t bytes = index_bytes();
  for (const Codecs::ByteCodec& codec : index_.byte_codecs_) bytes += codec.added_bytes;
  if (bytes > shard_bytes) fail_damaged("it is too short to hold a shard's index");
  return {index_first_ ? 0 : shard_bytes - bytes, bytes};
}

void Sharding::decode_index(ChunkBytes& index) const {
  try {
    index_.decode(index);
  } catch (const Error&) {
    rethrow_in("its index");
  }
}

std::optional<Sharding::Range> Sharding::find(const std::byte* index, const Dims& chunk,
                                              std::int64_t shard_bytes) const {
  const std::int64_t number = dot(chunk, c_strides(counts_));
  const auto offset = load_unaligned<std::uint64_t>(index, 2 * number);
  const auto bytes = load_unaligned<std::uint64_t>(index, 2 * number + 1);
  if (offset == UINT64_MAX && bytes == UINT64_MAX) return std::nullopt;
  if (offset > std::uint64_t(shard_bytes) || bytes > std::uint64_t(shard_bytes) - offset) {
    fail_damaged("its index puts the inner chunk {} outside it", chunk);
  }
  return Range{std::int64_t(offset), std::int64_t(bytes)};
}

void Sharding::decode_parts(std::span<const std::byte> shard, const VisitPart& visit) const {
  ChunkBytes index;
  const Range place = index_range(std::ssize(shard));
  copy_into(index, shard.subspan(place.offset, place.bytes));
  decode_index(index);

  ChunkBytes chunk;
  for_each_index(counts_, [&](const Dims& at) {
    const std::optional<Range> range = find(index.bytes().data(), at, std::ssize(shard));
    if (!range) return;
    copy_into(chunk, shard.subspan(range->offset, range->bytes));
    inner_.decode_parts(chunk, [&](Dims start, const ConstBlock& elements) {
      for (int axis = 0; axis < at.size(); ++axis) start[axis] += at[axis] * inner_.chunk()[axis];
      visit(start, elements);
    });
  });
}

Dims chunk_shape(const JsonValue& extents) {
  const Dims chunk = extents.shape();
  if (product(chunk) == 0) fail_damaged("its chunks {} hold nothing", chunk);
  return chunk;
}

}  // namespace nxa::zarr
