#include "formats/native/record.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::native {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Struct>
Bytes bytes_in(const Struct& value) {
  return std::as_bytes(std::span(&value, 1));
}

/// Of all but its last member, which holds it.
template <class Struct>
std::uint64_t checksum_for(const Struct& value, std::int64_t offset) {
  return checksum(bytes_in(value).first(sizeof value - sizeof value.checksum), offset);
}

FileHeader checked_header(InputFile& file) {
  // A run that commits may be overwriting it, and a read may see half of that.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::string bytes = file.peek(0, header_bytes);
    if (!magic.starts_with(bytes.substr(0, magic.size()))) {
      fail_damaged("{}: it is not an nxa file, or its signature is damaged", file.name());
    }
    if (std::ssize(bytes) < header_bytes) file.reach(header_bytes);
    const auto header = load_unaligned<FileHeader>(bytes_of(bytes).data());
    const bool has_room = header.length == 0 || header.length >= header_bytes + head_bytes;
    if (header.checksum == checksum_for(header, 0) && has_room) return header;
  }
  fail_damaged("{}: its header is damaged", file.name());
}

}  // namespace

FileHeader read_header(InputFile& file) {
  const FileHeader header = checked_header(file);
  if (header.version != format_version) {
    fail("{}: it is in version {} of the nxa format, but this nxa reads version {}; upgrade nxa",
         file.name(), header.version, format_version);
  }
  if (const std::uint64_t unknown = header.features_to_read & ~std::uint64_t{holds_text}) {
    fail("{}: it uses feature {} of the nxa format, which is newer than this nxa; upgrade nxa",
         file.name(), std::countr_zero(unknown));
  }
  if (!file.is_stream() && header.length > file.size()) {
    file.update_size();  // An array may have been added since it was opened.
    file.reach(header.length);
  }
  return header;
}

std::string encode(FileHeader header) {
  std::ranges::copy(magic, header.signature.begin());
  header.checksum = checksum_for(header, 0);
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

Head head_for(Tag tag, Bytes body, std::int64_t number) {
  return {.tag = tag, .size = std::ssize(body), .number = number, .body_checksum = checksum(body)};
}

std::optional<Record> find_record(InputFile& file, std::int64_t offset, std::int64_t limit) {
  if (offset < header_bytes || offset > limit - head_bytes) return std::nullopt;
  Head head;
  file.read(offset, std::as_writable_bytes(std::span(&head, 1)));
  if (head.checksum != checksum_for(head, offset)) return std::nullopt;
  if (head.size < 0 || head.size > limit - head_bytes - offset) return std::nullopt;
  return Record{head, offset};
}

bool read_body(InputFile& file, const Record& record, std::byte* to) {
  const std::span body(to, record.size);
  file.read(record.body(), body);
  return checksum(body) == record.body_checksum;
}

std::optional<std::string_view> read_body(InputFile& file, const Record& record) {
  if (record.size > max_body_bytes) {
    fail("{}: the record at byte {} has {}, which is past the limit of {}", file.name(),
         record.offset, size_text(record.size), size_text(max_body_bytes));
  }
  std::byte* body = thread_chunk_bytes().next(record.size).data();
  if (!read_body(file, record, body)) return std::nullopt;
  return std::string_view(reinterpret_cast<const char*>(body), record.size);
}

void Digest::add(const Head& head) {
  if (head.tag != Tag::index && head.tag != Tag::tail) value = checksum(bytes_in(head), value);
}

bool has_digest(InputFile& file, std::int64_t end, Digest digest) try {
  Digest found;
  for (std::int64_t offset = header_bytes; offset < end;) {
    const std::optional<Record> record = find_record(file, offset, end);
    if (!record) return false;
    found.add(*record);
    offset = record->end();
  }
  return found.value == digest.value;
} catch (const Error&) {
  return false;
}

std::int64_t RecordWriter::put(Head head, Bytes body) {
  if (std::ssize(body) > max_body_bytes) {
    fail("{}: its {} record would have {}, which is past the limit of {}", file_.name(),
         letters_of(head.tag), size_text(std::ssize(body)), size_text(max_body_bytes));
  }
  const std::int64_t start = offset();
  head.checksum = checksum_for(head, start);
  if (digest_) digest_->add(head);
  append(bytes_in(head));
  append(body);
  if (head.size > std::ssize(body)) {
    flush();
    offset_ += head.size - std::ssize(body);
  }
  return start;
}

std::int64_t RecordWriter::put(Tag tag, Bytes body, std::int64_t number) {
  return put(head_for(tag, body, number), body);
}

void RecordWriter::flush() {
  write(bytes_of(waiting_));
  waiting_.clear();
}

void RecordWriter::append(Bytes bytes) {
  constexpr std::size_t largest_gathered = 32 << 10, enough = 256 << 10;
  if (bytes.size() > largest_gathered) {
    flush();
    write(bytes);
    return;
  }
  waiting_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (waiting_.size() >= enough) flush();
}

void RecordWriter::write(Bytes bytes) {
  if (sequential_) {
    file_.write(bytes);
  } else {
    file_.write_at(offset_, bytes);
  }
  offset_ += std::ssize(bytes);
}

}  // namespace nxa::native
