#include "formats/native/index.hpp"

#include <utility>

#include "base/fail.hpp"
#include "formats/native/description.hpp"
#include "formats/native/fields.hpp"

namespace nxa::native {
namespace {

constexpr std::size_t numbers_bytes = 3 * sizeof(std::int64_t);

Directory decode_entries(const Fields& fields) {
  Directory entries;
  for (const Tag tag : {Tag::array, Tag::group}) {
    for (const std::string_view value : fields.all(tag)) {
      if (value.size() < numbers_bytes + (tag == Tag::array ? 1 : 0)) {
        fail_damaged("an entry is too short");
      }
      const Dims numbers = decode_integers(value.substr(0, numbers_bytes));
      if (numbers[2] < 0) fail_damaged("an entry's size is negative");
      std::string name(value.substr(numbers_bytes));
      check_name(name);
      entries.emplace_hint(entries.end(), std::move(name),
                           Entry{numbers[0], numbers[1], numbers[2], tag == Tag::array});
    }
  }
  return entries;
}

}  // namespace

Index::Index(InputFile& file, std::int64_t length) {
  const std::optional<Record> tail = find_record(file, length - head_bytes, length);
  if (!tail || tail->tag != Tag::tail) {
    fail_damaged("{}: it is cut off, or its last record is damaged", file.name());
  }
  std::int64_t limit = tail->offset;
  std::int64_t offset = tail->number;
  do {
    const std::optional<Record> record = find_record(file, offset, limit);
    const auto body = record && record->tag == Tag::index ? read_body(file, *record) : std::nullopt;
    if (!body) fail_damaged("{}: the index at byte {} is damaged", file.name(), offset);
    try {
      const Fields fields(*body, {Tag::array, Tag::group, Tag::digest});
      if (links_.empty() && fields.find(Tag::digest)) {
        digest_ = Digest{std::uint64_t(fields.integer(Tag::digest))};
      }
      links_.push_back({offset, decode_entries(fields)});
    } catch (const Error&) {
      rethrow_in(fmt::format("{}: cannot read the index at byte {}", file.name(), offset));
    }
    limit = std::exchange(offset, record->number);
  } while (offset != 0);
}

Directory Index::directory() const {
  Directory all;
  for (const Link& link : links_) all.insert(link.entries.begin(), link.entries.end());
  return all;
}

void Index::write(RecordWriter& records, Directory added) const {
  auto before = links_.begin();
  for (; before != links_.end() && before->entries.size() <= added.size(); ++before) {
    added.insert(before->entries.begin(), before->entries.end());
  }
  std::string body;
  for (const auto& [name, entry] : added) {
    add_field(body, entry.is_array ? Tag::array : Tag::group,
              encode_integers({entry.offset, entry.table, entry.stored_bytes}) + name);
  }
  if (const std::optional<Digest> digest = records.digest()) {
    add_field(body, Tag::digest, encode_integers({std::int64_t(digest->value)}));
  }
  const std::int64_t previous = before == links_.end() ? 0 : before->offset;
  records.put(Tag::tail, {}, records.put(Tag::index, bytes_of(body), previous));
}

}  // namespace nxa::native
