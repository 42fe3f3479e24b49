#include "formats/elements/column.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "array/memory.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

class ColumnBytes final : public ByteSource {
 public:
  ColumnBytes(std::shared_ptr<ByteSource> file, ColumnPlace place)
      : file_(std::move(file)),
        place_(std::move(place)),
        width_(place_.width),
        record_(place_.table->record_bytes()) {}

  [[nodiscard]] bool is_stream() const override { return false; }
  void reach(std::int64_t /*offset*/) override {}
  void read_to_end() override { file_->read_to_end(); }

  [[nodiscard]] ReadPrice price() const override {
    ReadPrice price = file_->price();
    price.byte += std::min(price.call, gap_price()) / double(width_);
    return price;
  }

  void read(std::int64_t offset, std::span<std::byte> to) override {
    if (!RecordCache::suits(width_, record_)) return read_table(offset, to);
    const std::int64_t piece_width = piece_records() * width_;
    while (!to.empty()) {
      const std::span part = to.first(std::min(piece_width - offset % piece_width, std::ssize(to)));
      if (!read_kept(offset / piece_width, offset % piece_width, part)) read_table(offset, part);
      offset += std::ssize(part);
      to = to.subspan(part.size());
    }
  }

 private:
  static constexpr std::int64_t buffer_bytes = 128 << 10;
  static constexpr std::int64_t piece_bytes = 1 << 20;

  [[nodiscard]] double gap_price() const { return file_->price().of(0, double(record_ - width_)); }
  [[nodiscard]] std::int64_t piece_records() const { return piece_bytes / record_; }

  /// Keeps the piece first, if the time for that has come.
  [[nodiscard]] bool read_kept(std::int64_t piece, std::int64_t offset, std::span<std::byte> to) {
    RecordCache& table = *place_.table;
    const std::int64_t first = piece * piece_records();
    const std::int64_t count = std::min(piece_records(), table.records() - first);
    thread_local Scratch field;
    const std::span whole(field.take(count * width_), count * width_);
    if (!table.take(piece, place_.offset, width_, whole)) {
      if (!table.note_reading(std::ssize(to) / width_, file_->price().is_remote())) return false;
      table.keep(piece, [&](Scratch& room) {
        const std::span records(room.take(count * record_), count * record_);
        const std::int64_t start = place_.begin + first * record_;
        file_->read(start, records.first(std::min(std::ssize(records), place_.end - start)));
        copy_words(&records[place_.offset], record_, whole.data(), width_, count, int(width_));
        return records;
      });
    }
    std::memcpy(to.data(), &whole[offset], to.size());
    return true;
  }

  void read_table(std::int64_t offset, std::span<std::byte> to) {
    const bool reads_gaps = gap_price() < file_->price().call;
    while (!to.empty()) {
      const std::int64_t within = offset % width_;
      const std::int64_t start = place_.begin + offset / width_ * record_ + place_.offset + within;
      const std::int64_t whole = std::min(std::ssize(to) / width_, buffer_bytes / record_);
      std::int64_t bytes = std::min(width_ - within, std::ssize(to));
      if (reads_gaps && within == 0 && whole > 1) {
        gather(start, whole, to.data());
        bytes = whole * width_;
      } else {
        file_->read(start, to.first(bytes));
      }
      offset += bytes;
      to = to.subspan(bytes);
    }
  }

  void gather(std::int64_t start, std::int64_t count, std::byte* to) {
    thread_local Scratch scratch;
    std::byte* buffer = scratch.take(buffer_bytes);
    file_->read(start, {buffer, std::size_t((count - 1) * record_ + width_)});
    copy_words(buffer, record_, to, width_, count, int(width_));
  }

  std::shared_ptr<ByteSource> file_;
  ColumnPlace place_;
  std::int64_t width_;
  std::int64_t record_;
};

}  // namespace

std::shared_ptr<ByteSource> column_of(std::shared_ptr<ByteSource> file, ColumnPlace place) {
  return std::make_shared<ColumnBytes>(std::move(file), std::move(place));
}

}  // namespace nxa
