#include "formats/native/plain.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "formats/elements/flat.hpp"

namespace nxa::native {
namespace {

constexpr std::int64_t usual_block_bytes = 64 << 10;
constexpr std::int64_t max_block_bytes = 1 << 30;

/// Larger for so much data that the checksums would take more than 8 MiB.
std::int64_t block_bytes_for(std::int64_t size) {
  const auto wanted = static_cast<std::int64_t>(std::bit_ceil(std::uint64_t(size) >> 20));
  return std::clamp(wanted, usual_block_bytes, max_block_bytes);
}

/// A run of elements in memory, and the blocks that it touches.
class Run {
 public:
  Run(const Blocks& blocks, Dtype dtype, std::int64_t position, std::int64_t count,
      const std::byte* elements)
      : blocks_(blocks),
        start_(position * bits_of(dtype) / 8),
        end_(packed_bytes(dtype, position + count)),
        bytes_(is_sub_byte(dtype) ? nullptr : elements) {}

  [[nodiscard]] std::int64_t first_block() const { return start_ / blocks_.block_bytes; }
  [[nodiscard]] std::int64_t end_block() const { return ceil_div(end_, blocks_.block_bytes); }

  /// The block's bytes if the run holds them all, as they are stored; else none.
  [[nodiscard]] Bytes whole(std::int64_t block) const {
    const std::int64_t start = blocks_.start(block), end = blocks_.end(block);
    if (bytes_ == nullptr || start < start_ || end > end_) return {};
    return {bytes_ + (start - start_), bytes_ + (end - start_)};
  }

 private:
  const Blocks& blocks_;
  std::int64_t start_;
  std::int64_t end_;
  const std::byte* bytes_;
};

std::span<std::byte> room_for(const Blocks& blocks, std::int64_t block) {
  return thread_chunk_bytes().next(blocks.end(block) - blocks.start(block));
}

/// Takes runs in any order. The blocks that no one run fills are read back at the end.
class PlainSink final : public FlatSink {
 public:
  PlainSink(const File& file, const Description& array, const Blocks& blocks)
      : FlatSink(array.shape, /*sequential=*/false),
        file_(file),
        dtype_(array.dtype),
        blocks_(blocks),
        data_(flat_sink(file, dtype_, array.shape, {.offset = blocks.offset, .packed = true})),
        sums_(blocks.count()) {}

  void write_run(std::int64_t position, std::int64_t count, std::byte* values) override {
    const Run run(blocks_, dtype_, position, count, values);
    for (std::int64_t block = run.first_block(); block < run.end_block(); ++block) {
      if (const Bytes bytes = run.whole(block); !bytes.empty()) sums_[block] = checksum(bytes);
    }
    data_->write_run(position, count, values);
  }

  std::vector<std::uint64_t> take_sums() {
    for (std::int64_t block = 0; block < blocks_.count(); ++block) {
      if (sums_[block] != 0) continue;
      const std::span<std::byte> bytes = room_for(blocks_, block);
      file_.read_at(blocks_.offset + blocks_.start(block), bytes);
      sums_[block] = checksum(bytes);
    }
    return std::move(sums_);
  }

 private:
  const File& file_;
  Dtype dtype_;
  Blocks blocks_;
  std::unique_ptr<FlatSink> data_;
  std::vector<std::uint64_t> sums_;  // 0 where it is still to be computed.
};

class PlainSource final : public FlatSource {
 public:
  PlainSource(std::shared_ptr<InputFile> file, const SourceTraits& traits, const Blocks& blocks,
              std::int64_t sums_offset)
      : FlatSource(traits),
        file_(std::move(file)),
        data_(flat_source(file_, traits, {.offset = blocks.offset, .packed = true})),
        blocks_(blocks),
        sums_offset_(sums_offset),
        checked_(blocks.count()) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    data_->read_run(position, count, to);
    const Run run(blocks_, traits().dtype, position, count, to);
    std::int64_t first = run.first_block();
    while (first < run.end_block() && checked_[first]) ++first;
    std::vector<std::uint64_t> sums(run.end_block() - first);
    file_->read(sums_offset_ + first * 8, std::as_writable_bytes(std::span(sums)));
    for (std::int64_t block = first; block < run.end_block(); ++block) {
      if (checked_[block]) continue;
      const Bytes at_hand = run.whole(block);
      blocks_.check(block, at_hand.empty() ? read_block(block) : at_hand, sums[block - first],
                    traits().name);
      checked_[block] = true;
    }
  }

 private:
  Bytes read_block(std::int64_t block) {
    const std::span<std::byte> bytes = room_for(blocks_, block);
    file_->read(blocks_.offset + blocks_.start(block), bytes);
    return bytes;
  }

  std::shared_ptr<InputFile> file_;
  std::shared_ptr<FlatSource> data_;
  Blocks blocks_;
  std::int64_t sums_offset_;
  std::vector<std::atomic<bool>> checked_;
};

}  // namespace

Blocks Blocks::of(const Record& sums, const std::optional<Record>& data, const std::string& label) {
  if (sums.tag == Tag::sums && data && data->tag == Tag::data && sums.number > 0 &&
      sums.number % 64 == 0 && sums.number <= max_block_bytes) {
    const Blocks blocks{data->body(), data->size, sums.number};
    if (blocks.count() * 8 <= sums.size) return blocks;
  }
  fail_damaged("{}: the record at byte {} is damaged", label, sums.end());
}

void Blocks::check(std::int64_t block, Bytes bytes, std::uint64_t sum,
                   const std::string& label) const {
  if (checksum(bytes) == sum) return;
  fail_damaged("{}: block {}, bytes {} to {} of its data, is damaged: it fails its checksum", label,
               block, start(block), end(block) - 1);
}

void Blocks::check_size(const Description& array, const std::string& label) const {
  const std::int64_t needed = packed_bytes(array.dtype, product(array.shape));
  if (size != needed) fail_damaged("{}: it has {} bytes, but needs {}", label, size, needed);
}

void write_plain(RecordWriter& records, const Description& array,
                 const std::function<void(Sink&)>& fill, Entry& entry) {
  Blocks blocks{.size = packed_bytes(array.dtype, product(array.shape))};
  blocks.block_bytes = block_bytes_for(blocks.size);
  const std::int64_t alignment = blocks.size >= usual_block_bytes ? 4096 : cache_line;
  const std::int64_t after_heads = records.offset() + 2 * head_bytes;
  blocks.offset = ceil_div(after_heads + blocks.count() * 8, alignment) * alignment;

  PlainSink sink(records.file(), array, blocks);
  fill(sink);
  const std::int64_t padded_size = blocks.offset - after_heads;
  std::vector<std::uint64_t> sums = sink.take_sums();
  sums.resize(ceil_div(padded_size, 8));
  entry.table =
      records.put(Tag::sums, std::as_bytes(std::span(sums)).first(padded_size), blocks.block_bytes);
  records.put({.tag = Tag::data, .size = blocks.size}, {});
  entry.stored_bytes = blocks.size;
}

std::shared_ptr<Source> plain_source(std::shared_ptr<InputFile> file, const Description& array,
                                     std::string label, const Record& sums, std::int64_t length) {
  const Blocks blocks = Blocks::of(sums, find_record(*file, sums.end(), length), label);
  blocks.check_size(array, label);
  SourceTraits traits{std::move(label), array.dtype, array.layout()};
  traits.read_price = file->price();
  return std::make_shared<PlainSource>(std::move(file), traits, blocks, sums.body());
}

}  // namespace nxa::native
