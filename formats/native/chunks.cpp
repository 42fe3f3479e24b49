#include "formats/native/chunks.hpp"

#include <cstring>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "formats/codecs/framing.hpp"
#include "formats/elements/chunked_source.hpp"
#include "formats/elements/twin.hpp"
#include "formats/native/chunk_codec.hpp"
#include "formats/native/native.hpp"
#include "kernels/copy.hpp"

namespace nxa::native {
namespace {

/// Unlike a ChunkedSink it cuts chunks off at the array's edge, and stores plain ones uncopied.
class ChunkSink final : public Sink, public Twin {
 public:
  /// A twin has no `records`.
  ChunkSink(RecordWriter* records, Description array, int level)
      : Sink(chunk_sink_traits(*array.chunks)),
        records_(records),
        array_(std::move(array)),
        grid_(array_.shape, *array_.chunks),
        level_(level) {}

  std::optional<TwinTerms> terms() const override {
    return TwinTerms{.terms = packed(encode(array_), level_)};
  }

  void receive(std::span<std::byte> letter) override {
    Courier::open<Head>(letter, std::bind_front(&ChunkSink::store, this));
  }

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) override {
    // An encoded chunk is no larger than its elements, so the box's all fit here end to end.
    thread_local Scratch room;
    std::byte* free = room.take(values.size() * width_of(values.dtype));
    std::vector<std::pair<Head, Bytes>> waiting;
    grid_.for_each_piece(box, [&](const ChunkPiece& piece) {
      ConstBlock part = values.part(piece.in_box, piece.within.count);
      if (!is_dense(part)) {
        thread_local Scratch gathered;
        const Block dense =
            dense_block(gathered.take(part.size() * width_of(part.dtype)), part.dtype, part.shape);
        copy_block(part, dense);
        part = dense;
      }
      const Bytes elements(part.data, part.size() * width_of(part.dtype));
      auto [filter, bytes] =
          encode_chunk(array_, part.shape, elements, level_, thread_chunk_bytes());
      if (bytes.data() != values.at(piece.in_box)) {
        std::memcpy(free, bytes.data(), bytes.size());
        bytes = {std::exchange(free, free + bytes.size()), bytes.size()};
      }
      waiting.emplace_back(head_for(Tag::chunk, bytes, grid_.number(piece.chunk)), bytes);
      waiting.back().first.filter = filter;
    });

    wait_for_turn();
    Courier courier(mail(), 0);
    for (const auto& [head, bytes] : waiting) {
      records_ != nullptr ? store(head, bytes) : courier.add(head, bytes);
    }
    courier.send();
  }

  void finish(Entry& entry) {
    entry.table = records_->put(Tag::table, std::as_bytes(std::span(table_)));
    entry.stored_bytes = stored_bytes_;
  }

 private:
  void store(const Head& head, Bytes bytes) {
    table_.push_back(records_->put(head, bytes));
    stored_bytes_ += head.size;
  }

  RecordWriter* records_;
  Description array_;
  ChunkGrid grid_;
  int level_;
  std::vector<std::int64_t> table_;
  std::int64_t stored_bytes_ = 0;
};

class ChunkSource final : public ChunkedSource {
 public:
  ChunkSource(std::shared_ptr<InputFile> file, const Description& array, std::string label,
              const Entry& entry, const Record& table)
      : ChunkedSource(std::move(label), array.dtype, {array.shape, *array.chunks}, array.compressed,
                      file->price()),
        file_(std::move(file)),
        array_(array),
        start_(entry.offset),
        table_(table) {}

 private:
  void decode_chunk(const Dims& index, ChunkBytes& chunk) override {
    // The entry needs no check of its own: if it is damaged, it does not lead to this chunk's head.
    const std::int64_t number = grid().number(index);
    std::int64_t offset = 0;
    file_->read(table_.body() + number * 8, std::as_writable_bytes(std::span(&offset, 1)));
    const auto record = offset > start_ ? find_record(*file_, offset, table_.offset) : std::nullopt;

    const Box box = grid().box(index);
    const std::byte* elements =
        read_chunk(*file_, record, array_, traits().name, number, box, chunk);
    if (box.count == grid().chunk()) return;
    const Dtype dtype = array_.dtype;
    std::byte* whole = chunk.next(product(grid().chunk()) * width_of(dtype)).data();
    copy_block(dense_block(elements, dtype, box.count),
               {whole, dtype, box.count, c_strides(grid().chunk())});
  }

  std::shared_ptr<InputFile> file_;
  Description array_;
  std::int64_t start_;
  Record table_;
};

/// A view of the elements of a source with one axis.
class ViewSource final : public FlatSource {
 public:
  ViewSource(std::shared_ptr<Source> elements, const Layout& view)
      : FlatSource(traits_for(*elements, view)), elements_(std::move(elements)) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    elements_->read(line_box(position, count), dense_block(to, traits().dtype, {count}));
  }

  void set_cache_bytes(std::int64_t bytes) override { elements_->set_cache_bytes(bytes); }

 private:
  static SourceTraits traits_for(const Source& elements, const Layout& view) {
    SourceTraits traits = elements.traits();
    traits.layout = view;
    return traits;
  }

  std::shared_ptr<Source> elements_;
};

}  // namespace

SinkTraits chunk_sink_traits(const Dims& chunks) { return {.chunks = chunks, .sequential = true}; }

std::unique_ptr<Sink> make_twin(Cargo& terms) {
  std::string array;
  int level = 0;
  terms(array, level);
  return std::make_unique<ChunkSink>(nullptr, decode_array(array, {}), level);
}

void write_chunks(RecordWriter& records, const Description& array, int level,
                  const std::function<void(Sink&)>& fill, Entry& entry) {
  ChunkSink sink(&records, array, level);
  fill(sink);
  sink.finish(entry);
}

std::shared_ptr<Source> chunk_source(std::shared_ptr<InputFile> file, const Description& array,
                                     std::string label, const Entry& entry, const Record& table) {
  if (table.tag != Tag::table ||
      table.size != product(chunk_counts(array.shape, *array.chunks)) * 8) {
    fail_damaged("{}: its table does not fit its chunks", label);
  }
  const std::int64_t stored = table.offset - entry.offset;
  if (const std::int64_t bytes = packed_bytes(array.dtype, product(array.shape));
      bytes / highest_ratio::zstd > stored) {
    fail_damaged("{}: its {} bytes cannot hold {}", label, stored, bytes);
  }
  auto source =
      std::make_shared<ChunkSource>(std::move(file), array, std::move(label), entry, table);
  if (array.view) return std::make_shared<ViewSource>(std::move(source), *array.view);
  return source;
}

}  // namespace nxa::native
