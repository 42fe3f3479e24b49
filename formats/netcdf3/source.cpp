#include "formats/netcdf3/source.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "array/memory.hpp"
#include "base/names.hpp"
#include "formats/elements/flat.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::netcdf3 {
namespace {

/// One variable's slabs, end to end.
class Slabs final : public ByteSource {
 public:
  Slabs(std::shared_ptr<InputFile> file, const VariableEntry& variable, std::int64_t record_bytes)
      : file_(std::move(file)),
        begin_(variable.begin),
        slab_(variable.slab_bytes),
        record_(record_bytes) {}

  [[nodiscard]] bool is_stream() const override { return false; }
  void reach(std::int64_t /*offset*/) override {}  // All were found in the file on opening it.
  void read_to_end() override {}

  [[nodiscard]] ReadPrice price() const override {
    ReadPrice price = file_->price();
    price.byte += std::min(price.call, gap_price()) / double(slab_);
    return price;
  }

  void read(std::int64_t offset, std::span<std::byte> to) override {
    const bool reads_gaps = gap_price() < file_->price().call;
    while (!to.empty()) {
      const std::int64_t within = offset % slab_;
      const std::int64_t start = begin_ + offset / slab_ * record_ + within;
      const std::int64_t whole = std::min(std::ssize(to) / slab_, buffer_bytes / record_);
      std::int64_t bytes = std::min(slab_ - within, std::ssize(to));
      if (reads_gaps && within == 0 && whole > 1) {
        gather(start, whole, to.data());
        bytes = whole * slab_;
      } else {
        file_->read(start, to.first(bytes));
      }
      offset += bytes;
      to = to.subspan(bytes);
    }
  }

 private:
  static constexpr std::int64_t buffer_bytes = 128 << 10;

  [[nodiscard]] double gap_price() const { return file_->price().of(0, double(record_ - slab_)); }

  void gather(std::int64_t start, std::int64_t count, std::byte* to) {
    thread_local Scratch scratch;
    std::byte* buffer = scratch.take(buffer_bytes);
    file_->read(start, {buffer, std::size_t((count - 1) * record_ + slab_)});
    copy_words(buffer, record_, to, slab_, count, int(slab_));
  }

  std::shared_ptr<InputFile> file_;
  std::int64_t begin_;
  std::int64_t slab_;
  std::int64_t record_;
};

/// Gives each byte as a string of its own, and a NUL as the empty one.
class Characters final : public FlatSource {
 public:
  Characters(std::shared_ptr<FlatSource> bytes, SourceTraits traits, Text text)
      : FlatSource(std::move(traits)), bytes_(std::move(bytes)), text_(std::move(text)) {
    for (std::size_t code = 1; code < numbers_.size(); ++code) {
      numbers_[code] = text_.lexicon->number_of(std::string(1, char(code)));
    }
  }

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    bytes_->read_run(position, count, to);
    // From the end, so that no number overwrites a byte that is still needed.
    for (std::int64_t i = count - 1; i >= 0; --i) {
      store_unaligned(numbers_[std::to_integer<std::size_t>(to[i])], to, i);
    }
  }

 private:
  std::shared_ptr<FlatSource> bytes_;
  Text text_;
  std::array<std::int64_t, 256> numbers_{};
};

}  // namespace

std::shared_ptr<Source> open_source(const std::shared_ptr<InputFile>& file,
                                    const VariableEntry& variable, const Records& records,
                                    const ArrayInfo& info) {
  SourceTraits traits{label_of(file->name(), info.name), variable.dtype, info.layout};
  std::shared_ptr<FlatSource> stored;
  if (variable.has_records && (records.bytes > variable.slab_bytes || records.count == 0)) {
    stored = flat_source(std::make_shared<Slabs>(file, variable, records.bytes), traits,
                         {.big_endian = true});
  } else {
    stored = flat_source(file, traits, {.offset = variable.begin, .big_endian = true});
  }
  if (!info.text) return stored;
  traits.dtype = info.dtype;
  return std::make_shared<Characters>(std::move(stored), std::move(traits), *info.text);
}

}  // namespace nxa::netcdf3
