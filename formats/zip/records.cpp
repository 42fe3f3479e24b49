#include "formats/zip/records.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::zip {
namespace {

constexpr std::string_view local_magic = "PK\3\4";
constexpr std::string_view entry_magic = "PK\1\2";
constexpr std::string_view end_magic = "PK\5\6";
constexpr std::string_view end64_magic = "PK\6\6";
constexpr std::string_view locator_magic = "PK\6\7";

constexpr std::int64_t local_bytes = 30;
constexpr std::int64_t end_bytes = 22;
constexpr std::int64_t end64_bytes = 56;
constexpr std::int64_t locator_bytes = 20;

/// In a field of 16 or 32 bits, these say that the value is in a zip64 record.
constexpr std::int64_t full16 = 0xffff;
constexpr std::int64_t full32 = 0xffffffff;

constexpr int zip64_extra = 1;
constexpr int zip64_version = 45;
constexpr int made_on_unix = 3 << 8;
constexpr std::int64_t regular_file_attributes = 0100644LL << 16;

/// Takes little-endian fields from the start of a record.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  std::string_view take(std::int64_t count) {
    if (count > std::ssize(rest_)) fail_damaged("a record of the archive is cut off");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::int64_t number(int width) {
    const std::string_view bytes = take(width);
    std::uint64_t value = 0;
    for (int i = width - 1; i >= 0; --i) value = value << 8 | static_cast<unsigned char>(bytes[i]);
    if (value >> 60 != 0) fail_damaged("the archive states a size that no file has");
    return std::int64_t(value);
  }

 private:
  std::string_view rest_;
};

struct Field {
  std::int64_t value;
  int width;
};

std::string record(std::string_view magic, std::initializer_list<Field> fields) {
  std::string bytes(magic);
  for (const auto [value, width] : fields) {
    for (int i = 0; i < width; ++i) bytes += char(value >> (8 * i));
  }
  return bytes;
}

struct Directory {
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  std::int64_t offset = 0;
  std::int64_t limit = 0;  ///< Where the end records start.
};

/// The end record is followed by a comment, whose length it states.
std::int64_t find_end_record(InputFile& file) {
  for (const std::int64_t most_bytes : {end_bytes, end_bytes + full16}) {
    const std::int64_t start = std::max<std::int64_t>(file.size() - most_bytes, 0);
    const std::string tail = file.peek(start, most_bytes);
    for (std::int64_t at = std::ssize(tail) - end_bytes; at >= 0; --at) {
      Fields fields(std::string_view(tail).substr(at));
      if (fields.take(4) != end_magic) continue;
      fields.take(16);
      if (at + end_bytes + fields.number(2) <= std::ssize(tail)) return start + at;
    }
  }
  fail_damaged("the file is cut off, or not a zip archive: it does not end in a directory");
}

Directory find_directory(InputFile& file) {
  std::int64_t at = find_end_record(file);
  const std::int64_t at64 = at - locator_bytes - end64_bytes;
  const bool zip64 = at64 >= 0 && file.peek(at - locator_bytes, 4) == locator_magic &&
                     file.peek(at64, 4) == end64_magic;
  if (zip64) at = at64;
  const std::string bytes = file.peek(at, end64_bytes);
  Fields fields(bytes);
  fields.take(zip64 ? 32 : 10);
  return {.count = fields.number(zip64 ? 8 : 2),
          .bytes = fields.number(zip64 ? 8 : 4),
          .offset = fields.number(zip64 ? 8 : 4),
          .limit = at};
}

void widen_by_extras(Entry& entry, Fields extras) {
  const auto wide = {&entry.bytes, &entry.stored_bytes, &entry.offset};
  if (std::ranges::none_of(wide, [](auto* value) { return *value == full32; })) return;
  while (!extras.empty()) {
    const std::int64_t id = extras.number(2);
    Fields extra(extras.take(extras.number(2)));
    if (id != zip64_extra) continue;
    for (std::int64_t* value : wide) {
      if (*value == full32) *value = extra.number(8);
    }
    return;
  }
}

Entry take_entry(Fields& fields) {
  if (fields.take(4) != entry_magic) fail_damaged("the archive's directory is damaged");
  fields.take(4);
  Entry entry{.flags = std::uint16_t(fields.number(2)),
              .method = std::uint16_t(fields.number(2)),
              .time = std::uint32_t(fields.number(4)),
              .crc = std::uint32_t(fields.number(4)),
              .stored_bytes = fields.number(4),
              .bytes = fields.number(4)};
  const std::int64_t name_bytes = fields.number(2);
  const std::int64_t extra_bytes = fields.number(2);
  const std::int64_t comment_bytes = fields.number(2);
  fields.take(8);
  entry.offset = fields.number(4);
  entry.name = fields.take(name_bytes);
  widen_by_extras(entry, Fields(fields.take(extra_bytes)));
  fields.take(comment_bytes);
  return entry;
}

void set_ends(std::vector<Entry>& entries, std::int64_t end) {
  std::vector<Entry*> last_first;
  last_first.reserve(entries.size());
  for (Entry& entry : entries) last_first.push_back(&entry);
  std::ranges::sort(last_first, std::greater(), &Entry::offset);
  for (Entry* entry : last_first) {
    if (entry->offset + local_bytes + entry->stored_bytes > end) {
      fail_damaged("the member '{}' overlaps what follows it", entry->name);
    }
    entry->end = std::exchange(end, entry->offset);
  }
}

std::string directory_entry(const Entry& entry) {
  std::string wide;
  for (const std::int64_t value : {entry.bytes, entry.stored_bytes, entry.offset}) {
    if (value >= full32) wide += record("", {{value, 8}});
  }
  if (!wide.empty()) wide = record("", {{zip64_extra, 2}, {std::ssize(wide), 2}}) + wide;
  // clang-format off
  return record(entry_magic, {
      {made_on_unix | zip64_version, 2}, {zip64_version, 2},
      {entry.flags, 2}, {entry.method, 2}, {entry.time, 4}, {entry.crc, 4},
      {std::min(entry.stored_bytes, full32), 4}, {std::min(entry.bytes, full32), 4},
      {std::ssize(entry.name), 2}, {std::ssize(wide), 2},
      {0, 6},  // No comment, the first disk, not text.
      {entry.name.ends_with('/') ? 0 : regular_file_attributes, 4},
      {std::min(entry.offset, full32), 4}}) + entry.name + wide;
  // clang-format on
}

}  // namespace

std::string obstacle_of(const Entry& entry) {
  if (entry.encrypted()) return "encrypted data";
  const std::map<int, std::string_view> names{
      {9, "Deflate64"}, {12, "bzip2"}, {14, "LZMA"}, {93, "zstd"}};
  const auto found = names.find(entry.method);
  return fmt::format(
      "data behind the zip method {}; unzip it first",
      found != names.end() ? std::string(found->second) : std::to_string(entry.method));
}

bool is_archive(InputFile& file) {
  const std::string magic = file.peek(0, 4);
  return magic == local_magic || magic == end_magic;
}

std::vector<Entry> read_directory(InputFile& file) try {
  const Directory directory = find_directory(file);
  if (directory.offset + directory.bytes != directory.limit) {
    fail_damaged("the archive's directory is not where its end record says");
  }
  if (directory.bytes > max_directory_bytes) {
    fail("the archive's directory is past the limit of {}", size_text(max_directory_bytes));
  }
  const std::string bytes = file.peek(directory.offset, directory.bytes);
  std::vector<Entry> entries;
  for (Fields fields(bytes); !fields.empty();) entries.push_back(take_entry(fields));
  // Old writers let the count wrap, or stop.
  if ((std::ssize(entries) - directory.count) % (full16 + 1) != 0 && directory.count != full16) {
    fail_damaged("the archive's directory has {} members, not {}", entries.size(), directory.count);
  }
  set_ends(entries, directory.offset);
  return entries;
} catch (const Error&) {
  rethrow_in(file.name());
}

std::int64_t data_offset(InputFile& file, const Entry& entry) {
  const std::int64_t name_bytes = std::ssize(entry.name);
  const std::string header = file.peek(entry.offset, local_bytes + name_bytes);
  Fields lengths(std::string_view(header).substr(local_bytes - 4));
  const bool matches = header.starts_with(local_magic) && header.ends_with(entry.name) &&
                       lengths.number(2) == name_bytes;
  const std::int64_t offset = entry.offset + std::ssize(header) + lengths.number(2);
  if (!matches || offset + entry.stored_bytes > entry.end) {
    fail_damaged("{}: the header of the member '{}' is damaged", file.name(), entry.name);
  }
  return offset;
}

std::string local_header(const Entry& entry) {
  const std::string wide =
      record("", {{zip64_extra, 2}, {16, 2}, {entry.bytes, 8}, {entry.stored_bytes, 8}});
  // clang-format off
  return record(local_magic, {
      {zip64_version, 2},
      {entry.flags, 2}, {entry.method, 2}, {entry.time, 4}, {entry.crc, 4},
      {full32, 4}, {full32, 4},
      {std::ssize(entry.name), 2}, {std::ssize(wide), 2}}) + entry.name + wide;
  // clang-format on
}

std::string directory_bytes(const std::vector<Entry>& entries, std::int64_t offset) {
  std::string bytes;
  for (const Entry& entry : entries) bytes += directory_entry(entry);
  const std::int64_t count = std::ssize(entries);
  const std::int64_t size = std::ssize(bytes);
  // clang-format off
  if (count >= full16 || size >= full32 || offset >= full32) {
    bytes += record(end64_magic, {
        {end64_bytes - 12, 8}, {zip64_version, 2}, {zip64_version, 2}, {0, 8},
        {count, 8}, {count, 8}, {size, 8}, {offset, 8}});
    bytes += record(locator_magic, {{0, 4}, {offset + size, 8}, {1, 4}});
  }
  return bytes + record(end_magic, {
      {0, 4}, {std::min(count, full16), 2}, {std::min(count, full16), 2},
      {std::min(size, full32), 4}, {std::min(offset, full32), 4}, {0, 2}});
  // clang-format on
}

}  // namespace nxa::zip
