#include "formats/tiff/container.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::tiff {
namespace {

/// No offset or count is larger, so that sums of them cannot overflow.
constexpr std::int64_t largest_size = std::int64_t{1} << 58;

}  // namespace

bool is_signature(std::string_view start) {
  using namespace std::string_view_literals;
  return start == "II*\0"sv || start == "MM\0*"sv || start == "II+\0"sv || start == "MM\0+"sv;
}

int bytes_of(Type type) {
  constexpr std::array widths{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
  return std::size_t(type) < widths.size() ? widths[std::size_t(type)] : 0;
}

const Field* Directory::find(Tag tag) const {
  const auto found = std::ranges::find(fields, tag, &Field::tag);
  return found != fields.end() ? &*found : nullptr;
}

Container::Container(std::shared_ptr<InputFile> file) : file_(std::move(file)) {
  file_->spool();
  const std::string start = read(0, 8);
  if (!is_signature(start.substr(0, 4))) fail_damaged("{}: it is not a TIFF file", file_->name());
  is_big_endian_ = start[0] == 'M';
  if (word(&start[2], 2) == '+') offset_bytes_ = 8;
  first_directory_ = size_in(offset_bytes_ == 8 ? read(8, 8).data() : &start[4], offset_bytes_);
}

Directory Container::directory(std::int64_t offset) {
  if (offset < 8) fail_damaged_by("a directory lies in its header");
  const int count_bytes = offset_bytes_ == 8 ? 8 : 2;
  const int field_bytes = 4 + 2 * offset_bytes_;
  file_->reach(offset + count_bytes);
  // Most directories come with one read.
  std::string bytes = file_->peek(offset, count_bytes + 16 * field_bytes + offset_bytes_);
  const std::int64_t count = size_in(bytes.data(), count_bytes);
  if (count > max_fields) {
    fail_damaged_by(fmt::format("a directory has more than {} fields", grouped(max_fields)));
  }
  const std::int64_t size = count_bytes + count * field_bytes + offset_bytes_;
  spend(size);
  if (size > std::ssize(bytes)) bytes = read(offset, size);

  Directory directory{offset, size_in(&bytes[size - offset_bytes_], offset_bytes_)};
  directory.fields.reserve(count);
  for (std::int64_t number = 0; number < count; ++number) {
    const char* entry = &bytes[count_bytes + number * field_bytes];
    Field field{Tag(word(entry, 2)), Type(word(entry + 2, 2)), size_in(entry + 4, offset_bytes_)};
    std::copy_n(entry + 4 + offset_bytes_, offset_bytes_, field.value.begin());
    if (field.count > 0) directory.fields.push_back(field);
  }
  return directory;
}

std::vector<std::int64_t> Container::integers(const Field& field, std::int64_t first,
                                              std::int64_t count) const {
  constexpr std::array others{Type::text, Type::fraction, Type::signed_fraction, Type::float32,
                              Type::float64};
  const int width = bytes_of(field.type);
  if (width == 0 || std::ranges::count(others, field.type) > 0 || first + count > field.count) {
    fail_damaged_by(fmt::format("its tag {} does not hold {}", int(field.tag),
                                counted(first + count, "integer")));
  }
  const std::string bytes = stored(field, first, count);
  std::vector<std::int64_t> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = size_in(&bytes[i * width], width);
  return values;
}

std::int64_t Container::integer(const Directory& directory, Tag tag, std::int64_t otherwise) const {
  const Field* field = directory.find(tag);
  return field != nullptr ? integers(*field, 0, 1)[0] : otherwise;
}

std::vector<double> Container::numbers(const Field* field) {
  if (field == nullptr || field->type == Type::text || bytes_of(field->type) == 0) return {};
  const std::string bytes = all_stored(*field);
  std::vector<double> values(field->count);
  for (std::int64_t i = 0; i < field->count; ++i) {
    values[i] = number(&bytes[i * bytes_of(field->type)], field->type);
  }
  return values;
}

std::string Container::text(const Field* field) {
  if (field == nullptr || bytes_of(field->type) != 1) return "";
  std::string bytes = all_stored(*field);
  bytes.resize(std::min(bytes.find('\0'), bytes.size()));
  return bytes;
}

void Container::spend(std::int64_t bytes) {
  constexpr std::int64_t most_ratio = 16;
  spent_ += bytes;
  if (spent_ / most_ratio <= file_->size() + (1 << 16)) return;
  fail_damaged_by(fmt::format("its directories name more than {} times its size", most_ratio));
}

void Container::fail_damaged_by(std::string_view cause) const {
  fail_damaged("{}: the file is damaged: {}", file_->name(), cause);
}

std::string Container::read(std::int64_t offset, std::int64_t count) const {
  file_->reach(offset + count);
  return file_->peek(offset, count);
}

std::string Container::stored(const Field& field, std::int64_t first, std::int64_t count) const {
  const int width = bytes_of(field.type);
  if (field.count * width <= offset_bytes_) {
    return {field.value.data() + first * width, std::size_t(count * width)};
  }
  return read(size_in(field.value.data(), offset_bytes_) + first * width, count * width);
}

std::string Container::all_stored(const Field& field) {
  // Numbers become float64.
  if (field.count * (field.type == Type::text ? 1 : 8) > max_field_bytes) {
    fail("{}: its tag {} is larger than the limit of {}", file_->name(), int(field.tag),
         size_text(max_field_bytes));
  }
  std::string bytes = stored(field, 0, field.count);
  spend(std::ssize(bytes));
  return bytes;
}

std::uint64_t Container::word(const char* bytes, int width) const {
  std::uint64_t value = 0;
  for (int i = 0; i < width; ++i) {
    value = value << 8 | static_cast<unsigned char>(bytes[is_big_endian_ ? i : width - 1 - i]);
  }
  return value;
}

std::int64_t Container::size_in(const char* bytes, int width) const {
  return std::int64_t(std::min<std::uint64_t>(word(bytes, width), largest_size));
}

double Container::number(const char* bytes, Type type) const {
  const std::uint64_t bits = word(bytes, bytes_of(type));
  switch (type) {
    case Type::float64: return std::bit_cast<double>(bits);
    case Type::float32: return std::bit_cast<float>(std::uint32_t(bits));
    case Type::fraction: return number(bytes, Type::uint32) / number(bytes + 4, Type::uint32);
    case Type::signed_fraction: return number(bytes, Type::int32) / number(bytes + 4, Type::int32);
    case Type::int8: return std::int8_t(bits);
    case Type::int16: return std::int16_t(bits);
    case Type::int32: return std::int32_t(bits);
    case Type::int64: return double(std::int64_t(bits));
    default: return double(bits);
  }
}

}  // namespace nxa::tiff
