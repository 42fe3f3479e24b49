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

/// How an array's chunks are made and named.
struct Recipe {
  std::string name;
  Dims shape;
  Tiling tiling;
  ChunkKeys keys;
  Compression::Codec codec{};
  int level = 0;
  std::vector<std::byte> fill;  ///< As a reader will have it.
  bool omits_fill = false;      ///< Whether a chunk of only that is left out.

  void carry(Cargo& cargo) {
    cargo(name, shape, tiling.chunk, tiling.shard, keys, codec, level, fill, omits_fill);
  }
};

Recipe recipe_of(const ArraySpec& spec, const ArrayEncoding& encoding) {
  std::vector<std::byte> fill(width_of(spec.dtype));
  if (encoding.fill) {
    fill = parse_fill_value(parse_json(element_text(*encoding.fill, spec.dtype)), spec.dtype);
  }
  return {spec.name,      spec.shape,     encoding.tiling, encoding.keys,
          encoding.codec, encoding.level, std::move(fill), encoding.fill.has_value()};
}

/// In a team each rank stores the chunks that it makes, or the shards whose numbers fall to it.
class FolderSink final : public ChunkedSink {
 public:
  /// Text needs a `recoder`.
  FolderSink(const OutputFolder& folder, Recipe recipe, std::optional<Text> text, Recoder* recoder)
      : ChunkedSink({recipe.shape, recipe.tiling.chunk}, recipe.codec != Compression::Codec::none),
        folder_(folder),
        recipe_(std::move(recipe)),
        text_(std::move(text)),
        recoder_(recoder) {
    if (!recipe_.tiling.shard) return;
    shards_.emplace(folder, recipe_.name, recipe_.shape, recipe_.tiling, recipe_.keys);
  }

  /// A twin.
  FolderSink(std::unique_ptr<OutputFolder> guest, Recipe recipe)
      : FolderSink(*guest, std::move(recipe), std::nullopt, nullptr) {
    guest_ = std::move(guest);
  }

  std::optional<TwinTerms> terms() const override {
    return TwinTerms{.terms = packed(folder_.invitation(), recipe_)};
  }

  std::string hand_in() override { return guest_ ? guest_->hand_in() : ""; }
  void take_in(const std::string& receipt) override { folder_.take_in(receipt); }

 private:
  /// It shows if another program makes the array larger.
  void pad(std::span<std::byte> chunk) const override {
    std::ranges::copy(recipe_.fill, chunk.begin());
    for (std::size_t done = recipe_.fill.size(); done < chunk.size(); done *= 2) {
      std::memcpy(&chunk[done], chunk.data(), std::min(done, chunk.size() - done));
    }
  }

  void encode_chunk(ChunkBytes& chunk) override {
    if (recipe_.omits_fill && holds_only(chunk.bytes(), recipe_.fill)) {
      return chunk.shrink(0);  // The fill value stands for it.
    }
    if (text_) spell_out(chunk);
    if (recipe_.codec == Compression::Codec::zstd) {
      zstd_encode(chunk, recipe_.level, /*checksum=*/true);
    } else if (recipe_.codec == Compression::Codec::gzip) {
      gzip_encode(chunk, recipe_.level);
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
        recoder_->recode(string, label_of(folder_.name(), recipe_.name));
      }
      if (text_->is_fixed_bytes()) {
        append_padded(bytes, string, *text_);
      } else {
        append_count(bytes, string.size());
        bytes += string;
      }
      if (std::ssize(bytes) > max_counted_bytes) {
        fail("{}: a chunk's strings are past the limit of {}; give smaller {}",
             label_of(folder_.name(), recipe_.name), size_text(max_counted_bytes), Setting::chunks);
      }
    }
    std::ranges::copy(std::as_bytes(std::span(bytes)), chunk.next(std::ssize(bytes)).begin());
  }

  /// The order of a shard's chunks is then left to chance, or the ranks would store by turns.
  [[nodiscard]] bool stores_apart() const override { return !shards_ || mail().ranks > 1; }

  [[nodiscard]] int keeper_of(const Dims& index) const override {
    return shards_ ? int(shards_->number_of(index) % mail().ranks) : mail().rank;
  }

  void store_chunk(const Dims& index, std::span<const std::byte> encoded) override {
    if (shards_) {
      const std::scoped_lock lock(appending_);
      return shards_->add(index, encoded);
    }
    if (!encoded.empty()) folder_.write(recipe_.keys.key(recipe_.name, index), encoded);
  }

  std::unique_ptr<OutputFolder> guest_;
  const OutputFolder& folder_;
  Recipe recipe_;
  std::optional<ShardFiles> shards_;
  std::mutex appending_;
  std::optional<Text> text_;
  Recoder* recoder_;
  std::mutex recoding_;
};

}  // namespace

std::unique_ptr<Sink> chunk_sink(const OutputFolder& folder, const ArraySpec& spec,
                                 const ArrayEncoding& encoding, Recoder& recoder) {
  return std::make_unique<FolderSink>(folder, recipe_of(spec, encoding), spec.text, &recoder);
}

std::unique_ptr<Sink> make_twin(Cargo& terms) {
  OutputFolder::Invitation invitation;
  Recipe recipe;
  terms(invitation, recipe);
  return std::make_unique<FolderSink>(std::make_unique<OutputFolder>(invitation),
                                      std::move(recipe));
}

SinkTraits sink_traits(const ArraySpec& spec) {
  return {.chunks = tiling_of(spec, Version::v3).chunk};
}

}  // namespace nxa::zarr
