#include "formats/tiff/directories.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "array/axes.hpp"

namespace nxa::tiff {
namespace {

void append_word(std::string& bytes, std::uint64_t word, int width) {
  bytes.append(reinterpret_cast<const char*>(&word), width);
}

/// The last convergent of its continued fraction whose terms have 32 bits.
void append_fraction(std::string& bytes, double value) {
  std::array<double, 2> above{0, 1};
  std::array<double, 2> below{1, 0};
  for (double rest = value; above[1] / below[1] != value;) {
    const double whole = std::floor(rest);
    const double next_above = whole * above[1] + above[0];
    const double next_below = whole * below[1] + below[0];
    if (std::isinf(whole) || next_above > UINT32_MAX || next_below > UINT32_MAX) break;
    above = {above[1], next_above};
    below = {below[1], next_below};
    rest = 1 / (rest - whole);
  }
  append_word(bytes, std::uint64_t(above[1]), 4);
  append_word(bytes, std::uint64_t(below[1]), 4);
}

void add_form(std::vector<Entry>& entries, const Form& form) {
  const std::int64_t samples = form.samples();
  const auto add = [&](Tag tag, Type type, auto value, std::int64_t count = 1) {
    entries.push_back(numbers_entry(tag, type, std::vector<double>(count, double(value))));
  };
  add(Tag::width, Type::uint32, form.shape[column_axis]);
  add(Tag::height, Type::uint32, form.shape[row_axis]);
  add(Tag::bits, Type::uint16, form.bits, samples);
  add(Tag::compression, Type::uint16, int(form.codec));
  add(Tag::samples, Type::uint16, samples);
  add(Tag::planar, Type::uint16, form.shape[plane_axis] > 1 ? 2 : 1);
  add(Tag::sample_format, Type::uint16, int(form.sample_format), samples);
  if (form.is_tiled) {
    add(Tag::tile_width, Type::uint32, form.piece[column_axis]);
    add(Tag::tile_height, Type::uint32, form.piece[row_axis]);
  } else {
    add(Tag::rows_per_strip, Type::uint32, form.piece[row_axis]);
  }
}

class DirectoryWriter {
 public:
  /// An entry as it stands in a directory.
  using Placed = std::pair<Tag, std::string>;

  DirectoryWriter(const File& file, std::int64_t start, bool is_big)
      : file_(file), start_(start), offset_bytes_(is_big ? 8 : 4), link_(offset_bytes_) {
    bytes_ = is_big ? std::string("II+\0\10\0\0\0", 8) : std::string("II*\0", 4);
    file_.write_at(0, std::as_bytes(std::span(bytes_)));
    bytes_.clear();
  }

  /// Appends its values, unless they fit into the directory.
  Placed place(const Entry& entry) {
    std::string field;
    append_word(field, std::uint64_t(entry.tag), 2);
    append_word(field, std::uint64_t(entry.type), 2);
    append_word(field, entry.bytes.size() / bytes_of(entry.type), offset_bytes_);
    if (std::ssize(entry.bytes) <= offset_bytes_) {
      field += entry.bytes;
      field.resize(4 + 2 * offset_bytes_);
    } else {
      append_word(field, aligned_end(), offset_bytes_);
      bytes_ += entry.bytes;
    }
    return {entry.tag, field};
  }

  Placed place(Tag tag, std::span<const Piece> pieces, std::int64_t Piece::* member) {
    Entry entry{tag, offset_bytes_ == 8 ? Type::uint64 : Type::uint32};
    for (const Piece& piece : pieces) append_word(entry.bytes, piece.*member, offset_bytes_);
    return place(entry);
  }

  void add_directory(std::vector<Placed> fields) {
    std::string link;
    append_word(link, aligned_end(), offset_bytes_);
    if (link_ >= start_) {
      bytes_.replace(link_ - start_, link.size(), link);
    } else {
      file_.write_at(link_, std::as_bytes(std::span(link)));
    }
    if (bytes_.size() > 1 << 20) flush();
    std::ranges::sort(fields);
    append_word(bytes_, fields.size(), offset_bytes_ == 8 ? 8 : 2);
    for (const Placed& field : fields) bytes_ += field.second;
    link_ = aligned_end();
    append_word(bytes_, 0, offset_bytes_);
  }

  void flush() {
    file_.write_at(start_, std::as_bytes(std::span(bytes_)));
    start_ += std::ssize(bytes_);
    bytes_.clear();
  }

 private:
  /// TIFF's offsets are even.
  std::int64_t aligned_end() {
    if ((start_ + std::ssize(bytes_)) % 2 != 0) bytes_ += '\0';
    return start_ + std::ssize(bytes_);
  }

  const File& file_;
  std::int64_t start_;  // Of `bytes_`, which are yet to be written.
  std::string bytes_;
  int offset_bytes_;
  std::int64_t link_;  // Where the offset of the next directory goes.
};

}  // namespace

Entry text_entry(Tag tag, std::string text) { return {tag, Type::text, std::move(text) + '\0'}; }

Entry numbers_entry(Tag tag, Type type, const std::vector<double>& values) {
  Entry entry{tag, type};
  for (const double value : values) {
    if (type == Type::fraction) {
      append_fraction(entry.bytes, value);
    } else {
      append_word(
          entry.bytes,
          type == Type::float64 ? std::bit_cast<std::uint64_t>(value) : std::uint64_t(value),
          bytes_of(type));
    }
  }
  return entry;
}

void write_directories(const File& file, std::int64_t end, std::int64_t pages, const Form& form,
                       std::span<const Piece> pieces, const Entry& description,
                       std::vector<Entry> shared) {
  add_form(shared, form);
  std::int64_t classic_size = end + std::ssize(description.bytes) + 8 * std::ssize(pieces) +
                              pages * (8 + 12 * (std::ssize(shared) + 3));
  for (const Entry& entry : shared) classic_size += std::ssize(entry.bytes) + 1;

  DirectoryWriter writer(file, end, /*is_big=*/classic_size > UINT32_MAX);
  std::vector<DirectoryWriter::Placed> common;
  common.reserve(shared.size());
  for (const Entry& entry : shared) common.push_back(writer.place(entry));
  const std::size_t per_page = pieces.size() / pages;
  for (std::int64_t page = 0; page < pages; ++page) {
    const std::span<const Piece> own = pieces.subspan(page * per_page, per_page);
    std::vector<DirectoryWriter::Placed> fields = common;
    if (page == 0) fields.push_back(writer.place(description));
    fields.push_back(
        writer.place(form.is_tiled ? Tag::tile_offsets : Tag::strip_offsets, own, &Piece::offset));
    fields.push_back(
        writer.place(form.is_tiled ? Tag::tile_bytes : Tag::strip_bytes, own, &Piece::size));
    writer.add_directory(std::move(fields));
  }
  writer.flush();
}

}  // namespace nxa::tiff
