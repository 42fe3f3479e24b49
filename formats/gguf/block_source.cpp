#include "formats/gguf/block_source.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "array/axes.hpp"
#include "array/memory.hpp"
#include "kernels/copy.hpp"

namespace nxa::gguf {
namespace {

/// The blocks pass through a buffer of this size, which stays in the cache.
constexpr std::int64_t buffer_bytes = 128 << 10;

class BlockSource final : public FlatSource {
 public:
  BlockSource(std::shared_ptr<ByteSource> file, SourceTraits traits, std::int64_t offset,
              const TensorType& type, bool big_endian)
      : FlatSource(std::move(traits)),
        file_(std::move(file)),
        offset_(offset),
        type_(type),
        decode_(decoder_of(*type.scheme)),
        big_endian_(big_endian) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    auto* values = reinterpret_cast<float*>(to);
    while (count > 0) {
      const std::int64_t skipped = position % type_.elements;
      const std::int64_t blocks =
          std::min(ceil_div(skipped + count, type_.elements), buffer_bytes / type_.bytes);
      const std::int64_t piece = std::min(count, blocks * type_.elements - skipped);
      decode(read_blocks(position / type_.elements, blocks), skipped, piece, values);
      position += piece;
      values += piece;
      count -= piece;
    }
  }

 private:
  [[nodiscard]] const std::uint8_t* read_blocks(std::int64_t first, std::int64_t count) const {
    thread_local Scratch scratch;
    std::byte* blocks = scratch.take(buffer_bytes);
    file_->read(offset_ + first * type_.bytes, {blocks, std::size_t(count * type_.bytes)});
    for (std::int64_t i = 0; big_endian_ && i < count; ++i) {
      swap_bytes(blocks + i * type_.bytes + type_.first_half, type_.halves, 2);
    }
    return reinterpret_cast<const std::uint8_t*>(blocks);
  }

  /// `count` elements, after those that are `skipped` in the first block.
  void decode(const std::uint8_t* blocks, std::int64_t skipped, std::int64_t count,
              float* to) const {
    while (count > 0) {
      const std::int64_t whole = skipped == 0 ? count / type_.elements : 0;
      const std::int64_t piece =
          whole > 0 ? whole * type_.elements : std::min(count, type_.elements - skipped);
      if (whole > 0) {
        decode_(blocks, type_.bytes, whole, to);
      } else {
        std::array<float, largest_block> all;
        decode_(blocks, type_.bytes, 1, all.data());
        std::copy_n(all.begin() + std::exchange(skipped, 0), piece, to);
      }
      blocks += std::max<std::int64_t>(whole, 1) * type_.bytes;
      to += piece;
      count -= piece;
    }
  }

  std::shared_ptr<ByteSource> file_;
  std::int64_t offset_;
  const TensorType& type_;
  Decoder decode_;
  bool big_endian_;
};

}  // namespace

std::shared_ptr<FlatSource> block_source(std::shared_ptr<ByteSource> file, SourceTraits traits,
                                         std::int64_t offset, const TensorType& type,
                                         bool big_endian) {
  traits.dtype = Dtype::float32;
  traits.read_price = file->price();
  return std::make_shared<BlockSource>(std::move(file), std::move(traits), offset, type,
                                       big_endian);
}

}  // namespace nxa::gguf
