#include "formats/native/scanner.hpp"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/native/fields.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::native {
namespace {

/// Far enough from the type's own limit that offsets can be added to.
constexpr std::int64_t no_limit = std::numeric_limits<std::int64_t>::max() / 2;

constexpr std::int64_t large_record_bytes = 16 << 20;

}  // namespace

Scanner::Scanner(std::shared_ptr<InputFile> file, const FileHeader& header, Mode mode)
    : file_(std::move(file)), length_(header.length), mode_(mode) {}

std::optional<Record> Scanner::next() {
  check_pending_body();
  if (at_end()) return std::nullopt;
  std::optional<Record> record = find_record(*file_, offset_, length_ == 0 ? no_limit : length_);
  if (!record && mode_ == Mode::recover) record = stand_in_for_damaged();
  if (!record) fail_damaged("{}: the record at byte {} is damaged", label(), offset_);
  if (!file_->is_stream()) file_->reach(record->end());
  if (record->size > large_record_bytes) {
    expect(record->body(), std::min(record->size, max_body_bytes) / 256);
  }
  take_in(*record);
  return record;
}

void Scanner::expect(std::int64_t offset, std::int64_t bytes) {
  if (!file_->is_stream()) return;
  if (std::ssize(file_->peek(offset, bytes)) < bytes) file_->reach(offset + bytes);
}

void Scanner::finish() {
  while (next()) {
  }
  file_->read_to_end();
  // Past a committed length, they are what a killed run left.
  if (length_ == 0 && file_->size() > offset_) {
    fail_damaged("{}: {} bytes follow its end", file_->name(), file_->size() - offset_);
  }
}

void Scanner::read_block(std::byte* to) {
  const std::int64_t block = next_block_++;
  const std::span bytes(to, blocks_.end(block) - blocks_.start(block));
  file_->read(blocks_.offset + blocks_.start(block), bytes);
  blocks_.check(block, bytes, load_unaligned<std::uint64_t>(bytes_of(sums_).data(), block),
                label());
}

bool Scanner::at_end() const {
  return current_.tag == Tag::tail && (length_ == 0 || offset_ == length_);
}

/// Each index is followed by a tail that points to it, so either tells what the other was.
std::optional<Record> Scanner::stand_in_for_damaged() const {
  if (current_.tag == Tag::index) return Record{{.tag = Tag::tail}, offset_};
  constexpr std::int64_t furthest = 16 << 20;
  const std::int64_t body = offset_ + head_bytes;
  const std::string ahead = file_->peek(body, furthest);
  constexpr Tag tail_tag = Tag::tail;
  const std::string_view letters = letters_of(tail_tag);
  for (auto at = ahead.find(letters); at != ahead.npos; at = ahead.find(letters, at + 1)) {
    const auto tail = find_record(*file_, body + std::int64_t(at), file_->size());
    if (tail && tail->number == offset_) {
      return Record{{.tag = Tag::index, .size = tail->offset - body}, offset_};
    }
  }
  return std::nullopt;
}

std::string Scanner::label() const { return label_of(file_->name(), array_ ? name_ : ""); }

std::string_view Scanner::checked_body() {
  body_is_pending_ = false;
  const std::optional<std::string_view> body = read_body(*file_, current_);
  if (body) return *body;
  const std::string what = current_.tag == Tag::chunk
                               ? fmt::format("chunk {}", current_.number)
                               : fmt::format("the {} record", letters_of(current_.tag));
  fail_damaged("{}: {} at byte {} is damaged: it fails its checksum", label(), what,
               current_.offset);
}

void Scanner::check_pending_body() {
  if (!body_is_pending_ || mode_ == Mode::recover) return;
  if (current_.tag == Tag::data) {
    std::byte* room = thread_chunk_bytes().next(blocks_.end(0)).data();
    while (next_block_ < blocks_.count()) read_block(room);
  } else {
    std::ignore = checked_body();
  }
  body_is_pending_ = false;
}

void Scanner::take_in(const Record& record) {
  const Record before = std::exchange(current_, record);
  offset_ = record.end();
  body_is_pending_ = true;
  if (before.tag == Tag::table || before.tag == Tag::data) array_ = nullptr;

  switch (record.tag) {
    case Tag::array:
    case Tag::group: return take_description();
    case Tag::index:
    case Tag::tail: array_ = nullptr; return;
    case Tag::data:
      blocks_ = Blocks::of(before, record, label());
      next_block_ = 0;
      [[fallthrough]];
    case Tag::chunk:
      if (array_ != nullptr) array_->stored_bytes += record.size;
      return;
    case Tag::sums:
      if (mode_ == Mode::check) sums_ = checked_body();
      [[fallthrough]];
    case Tag::table:
      if (array_ != nullptr) array_->table = record.offset;
      return;
    default:
      // Within an array, its description says whether it can be read.
      if (is_optional(record.tag) || array_ != nullptr) return;
      fail("{}: it has a {} record, from a newer nxa", file_->name(), letters_of(record.tag));
  }
}

void Scanner::take_description() {
  array_ = nullptr;
  description_ = checked_body();
  const bool is_array = current_.tag == Tag::array;
  try {
    name_ = Fields::name_in(description_);
    check_name(name_);
    if (is_array && name_.empty()) fail_damaged("the array has no name");
  } catch (const Error&) {
    rethrow_in(fmt::format("{}: cannot read the record at byte {}", label(), current_.offset));
  }
  Entry& entry = directory_[name_] = {.offset = current_.offset, .is_array = is_array};
  if (is_array) array_ = &entry;
}

}  // namespace nxa::native
