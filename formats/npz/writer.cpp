#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <set>
#include <utility>

#include "array/memory.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/codecs/compression.hpp"
#include "formats/elements/flat.hpp"
#include "formats/elements/twin.hpp"
#include "formats/format/additions.hpp"
#include "formats/format/utf8.hpp"
#include "formats/npy/payload.hpp"
#include "formats/npz/npz.hpp"
#include "formats/storage/output_file.hpp"
#include "formats/zip/crc.hpp"
#include "formats/zip/records.hpp"

namespace nxa::npz {
namespace {

using Bytes = std::span<const std::byte>;

Bytes bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

bool is_deflated(const ArraySpec& spec) {
  return spec.compression && spec.compression->codec != Compression::Codec::none;
}

/// Takes its runs in any order.
class StoredSink final : public FlatSink {
 public:
  /// The member's `bytes` start at `offset`, with the header.
  StoredSink(const File& file, std::int64_t offset, std::int64_t bytes, const npy::Payload& array)
      : FlatSink(array.shape, /*sequential=*/false),
        file_(file),
        data_(offset + std::ssize(array.header)),
        end_(offset + bytes),
        width_(width_of(array.dtype)) {
    file.reserve(end_);
    put(offset, bytes_of(array.header));
  }

  void write_run(std::int64_t position, std::int64_t count, std::byte* values) override {
    put(data_ + position * width_, {values, std::size_t(count * width_)});
  }

  [[nodiscard]] std::uint32_t crc() const { return crc_; }

 private:
  void put(std::int64_t offset, Bytes bytes) {
    crc_ ^= zip::crc_share(zip::crc_of(bytes), end_ - offset - std::ssize(bytes));
    file_.write_at(offset, bytes);
  }

  const File& file_;
  std::int64_t data_;
  std::int64_t end_;
  int width_;
  std::atomic<std::uint32_t> crc_ = 0;
};

/// Deflate blocks that end on a byte and refer to nothing before them, so that those of many
/// threads join into one stream. They last until the thread's next call.
Bytes deflate_piece(Bytes piece, int level) {
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    fail("out of memory");
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> ending(&stream, deflateEnd);
  constexpr std::size_t flush_bytes = 16;
  const std::size_t room = deflateBound(&stream, piece.size()) + flush_bytes;
  thread_local Scratch scratch;
  std::byte* to = scratch.take(std::int64_t(room));
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(piece.data()));
  stream.avail_in = piece.size();
  stream.next_out = reinterpret_cast<Bytef*>(to);
  stream.avail_out = room;
  if (room > UINT_MAX || deflate(&stream, Z_SYNC_FLUSH) != Z_OK || stream.avail_out == 0) {
    fail("cannot deflate {} bytes at once", piece.size());
  }
  return {to, room - stream.avail_out};
}

class DeflatedSink final : public Sink, public Twin {
 public:
  DeflatedSink(const File& file, std::int64_t offset, const std::string& header, int level)
      : Sink({.sequential = true}), file_(&file), end_(offset), level_(level) {
    put(bytes_of(header), [] {});
  }

  /// A twin.
  explicit DeflatedSink(int level) : Sink({.sequential = true}), level_(level) {}

  std::optional<TwinTerms> terms() const override { return TwinTerms{.terms = packed(level_)}; }

  void receive(std::span<std::byte> letter) override {
    Courier::open<Plain>(letter, std::bind_front(&DeflatedSink::append, this));
  }

  void write(const Box& /*box*/, const Block& values, const WaitForTurn& wait_for_turn) override {
    put({values.data, std::size_t(values.size() * width_of(values.dtype))}, wait_for_turn);
  }

  /// Returns the offset after the stream.
  std::int64_t finish() {
    constexpr std::array empty_last_block{std::byte{3}, std::byte{0}};
    file_->write_at(end_, empty_last_block);
    return end_ + std::ssize(empty_last_block);
  }

  [[nodiscard]] std::uint32_t crc() const { return crc_; }

 private:
  /// What a piece was before it was deflated.
  struct Plain {
    std::uint32_t crc = 0;
    std::int64_t bytes = 0;
  };

  void put(Bytes piece, const WaitForTurn& wait_for_turn) {
    const Plain plain{zip::crc_of(piece), std::ssize(piece)};
    const Bytes deflated = deflate_piece(piece, level_);
    wait_for_turn();
    if (file_ != nullptr) return append(plain, deflated);
    Courier courier(mail(), 0);
    courier.add(plain, deflated);
    courier.send();
  }

  void append(Plain plain, Bytes deflated) {
    crc_ = zip::crc_share(crc_, plain.bytes) ^ plain.crc;
    file_->write_at(end_, deflated);
    end_ += std::ssize(deflated);
  }

  const File* file_ = nullptr;
  std::int64_t end_ = 0;
  int level_;
  std::uint32_t crc_ = 0;
};

class ArchiveWriter final : public Writer {
 public:
  ArchiveWriter(const std::filesystem::path& path, const WriteOptions& options)
      : output_(path, options, {.seeks = true, .rewrites = true}),
        name_(path == "-" ? "standard output" : path.string()),
        overwrite_(options.overwrite) {
    if (!output_.is_copy()) return;
    old_file_.emplace(path);
    old_ = zip::read_directory(*old_file_);
    for (const zip::Entry& entry : old_) {
      if (!entry.name.ends_with('/')) old_names_.insert(array_name(entry.name));
    }
  }

  void add_array(const ArraySpec& spec, const std::function<void(Sink&)>& fill) override {
    claim_name(spec.name);
    const npy::Payload array = npy::payload_of(spec, fill);
    zip::Entry entry{
        .name = spec.name + ".npy",
        .method = is_deflated(spec) ? zip::deflate_method : zip::stored_method,
        .bytes = std::ssize(array.header) + product(array.shape) * width_of(array.dtype),
        .offset = end_};
    const File& file = output_.file();
    const std::int64_t start = end_ + std::ssize(zip::local_header(entry));
    if (is_deflated(spec)) {
      DeflatedSink sink(file, start, array.header, level_of(*spec.compression));
      array.fill(sink);
      end_ = sink.finish();
      entry.crc = sink.crc();
    } else {
      StoredSink sink(file, start, entry.bytes, array);
      array.fill(sink);
      end_ = start + entry.bytes;
      entry.crc = sink.crc();
    }
    entry.stored_bytes = end_ - start;
    file.write_at(entry.offset, bytes_of(zip::local_header(entry)));
    added_.push_back(std::move(entry));
  }

  void commit() override {
    std::vector<zip::Entry> entries;
    for (zip::Entry& entry : old_) {
      if (!entry.name.ends_with('/') && names_.contains(array_name(entry.name))) continue;
      const std::int64_t bytes = entry.end - entry.offset;
      copy_bytes(*old_file_, entry.offset, output_.file(), end_, bytes);
      entry.offset = std::exchange(end_, end_ + bytes);
      entries.push_back(std::move(entry));
    }
    entries.insert(entries.end(), added_.begin(), added_.end());
    output_.file().write_at(end_, bytes_of(zip::directory_bytes(entries, end_)));
    output_.commit();
  }

 private:
  void claim_name(const std::string& name) {
    constexpr std::size_t longest = UINT16_MAX - 4;
    if (name.size() > longest) fail("{}: a name is past the limit of {} bytes", name_, longest);
    check_text_name(name_, name);
    if (!names_.insert(name).second) fail("{}: two arrays have that name", label_of(name_, name));
    if (!overwrite_ && old_names_.contains(name)) refuse_existing_array(name_, name);
  }

  OutputFile output_;
  std::string name_;
  bool overwrite_;
  std::optional<InputFile> old_file_;  // The archive that is added to.
  std::vector<zip::Entry> old_;
  std::set<std::string> old_names_;
  std::vector<zip::Entry> added_;
  std::set<std::string> names_;
  std::int64_t end_ = 0;
};

}  // namespace

std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                      const WriteOptions& options) {
  return std::make_unique<ArchiveWriter>(path, options);
}

std::unique_ptr<Sink> make_twin(Cargo& terms) {
  int level = 0;
  terms(level);
  return std::make_unique<DeflatedSink>(level);
}

SinkTraits sink_traits(const ArraySpec& spec) { return {.sequential = is_deflated(spec)}; }

}  // namespace nxa::npz
