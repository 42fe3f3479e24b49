#include "formats/zarr/sink.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/elements/chunked_sink.hpp"
#include "formats/elements/strings.hpp"
#include "formats/zarr/shard_files.hpp"
#include "formats/zarr/zarr.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::zarr {
namespace {

bool holds_only(std::span<const std::byte> bytes, std::span<const std::byte> element) {
  return std::ranges::equal(bytes.first(element.size()), element) &&
         std::memcmp(bytes.data(), bytes.data() + element.size(), bytes.size() - element.size()) ==
             0;
}

class FolderSink final : public ChunkedSink {
 public:
  FolderSink(const OutputFolder& folder, const ArraySpec& spec, const ArrayEncoding& encoding,
             Recoder& recoder)
      : ChunkedSink({spec.shape, encoding.tiling.chunk},
                    encoding.codec != Compression::Codec::none),
        folder_(folder),
        name_(spec.name),
        encoding_(encoding),
        fill_(width_of(spec.dtype)),
        text_(spec.text),
        recoder_(recoder) {
    if (encoding.fill) {
      fill_ = parse_fill_value(parse_json(element_text(*encoding.fill, spec.dtype)), spec.dtype);
    }
    if (encoding.tiling.shard) shards_.emplace(folder, spec, encoding);
  }

 private:
  /// It shows if another program makes the array larger.
  void pad(std::span<std::byte> chunk) const override {
    std::ranges::copy(fill_, chunk.begin());
    for (std::size_t done = fill_.size(); done < chunk.size(); done *= 2) {
      std::memcpy(&chunk[done], chunk.data(), std::min(done, chunk.size() - done));
    }
  }

  void encode_chunk(ChunkBytes& chunk) override {
    if (encoding_.fill && holds_only(chunk.bytes(), fill_)) {
      return chunk.shrink(0);  // The fill value stands for it.
    }
    if (text_) spell_out(chunk);
    if (encoding_.codec == Compression::Codec::zstd) {
      zstd_encode(chunk, encoding_.level, /*checksum=*/true);
    } else if (encoding_.codec == Compression::Codec::gzip) {
      gzip_encode(chunk, encoding_.level);
    }
  }

  void spell_out(ChunkBytes& chunk) {
    const std::int64_t count = product(grid().chunk());
    std::string bytes;
    if (!text_->is_fixed_bytes()) append_count(bytes, count);
    for (std::int64_t i = 0; i < count; ++i) {
      std::string string(text_->lexicon->at(load_unaligned<std::int64_t>(chunk.bytes().data(), i)));
      if (!text_->is_bytes && !is_utf8(string)) {
        const std::scoped_lock lock(recoding_);
        recoder_.recode(string, label_of(folder_.name(), name_));
      }
      if (text_->is_fixed_bytes()) {
        append_padded(bytes, string, *text_);
      } else {
        append_count(bytes, string.size());
        bytes += string;
      }
      if (std::ssize(bytes) > max_counted_bytes) {
        fail("{}: a chunk's strings are past the limit of {}; give smaller {}",
             label_of(folder_.name(), name_), size_text(max_counted_bytes), Setting::chunks);
      }
    }
    std::ranges::copy(std::as_bytes(std::span(bytes)), chunk.next(std::ssize(bytes)).begin());
  }

  [[nodiscard]] bool stores_apart() const override { return !shards_; }

  void store_chunk(const Dims& index, std::span<const std::byte> encoded) override {
    if (shards_) return shards_->add(index, encoded);
    if (!encoded.empty()) folder_.write(encoding_.keys.key(name_, index), encoded);
  }

  const OutputFolder& folder_;
  std::string name_;
  ArrayEncoding encoding_;
  std::optional<ShardFiles> shards_;
  std::vector<std::byte> fill_;  // As a reader will have it.
  std::optional<Text> text_;
  Recoder& recoder_;
  std::mutex recoding_;
};

}  // namespace

std::unique_ptr<Sink> chunk_sink(const OutputFolder& folder, const ArraySpec& spec,
                                 const ArrayEncoding& encoding, Recoder& recoder) {
  return std::make_unique<FolderSink>(folder, spec, encoding, recoder);
}

SinkTraits sink_traits(const ArraySpec& spec) {
  return {.chunks = tiling_of(spec, Version::v3).chunk};
}

}  // namespace nxa::zarr
