// Version 4 has no header of its own, only matrices: five numbers, a name, and the elements.
#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <optional>

#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/mat/sources.hpp"
#include "kernels/copy.hpp"

namespace nxa::mat {
namespace {

constexpr std::int64_t head_bytes = 20;

struct Head {
  enum class Content { numbers, text, sparse };

  bool is_big_endian = false;
  Dtype dtype{};
  Content content{};
  Dims extents;
  bool is_complex = false;
  std::int64_t name_bytes = 0;
};

/// The decimal digits of its first number tell the byte order, the type and the content.
std::optional<Head> parse_head(std::string_view bytes) {
  constexpr std::array dtypes{Dtype::float64, Dtype::float32, Dtype::int32,
                              Dtype::int16,   Dtype::uint16,  Dtype::uint8};
  if (std::ssize(bytes) < head_bytes) return std::nullopt;
  std::array<std::uint32_t, 5> words{};
  std::memcpy(words.data(), bytes.data(), head_bytes);
  const bool is_big_endian = words[0] > UINT16_MAX;
  if (is_big_endian) swap_bytes(reinterpret_cast<std::byte*>(words.data()), words.size(), 4);
  const auto [kind, rows, columns, is_complex, name_bytes] = words;
  if (kind / 100 != (is_big_endian ? 10 : 0) || kind / 10 % 10 >= dtypes.size() || kind % 10 > 2 ||
      double(rows) * double(columns) > double(max_elements) || is_complex > 1 || name_bytes < 2 ||
      name_bytes > max_name_bytes) {
    return std::nullopt;
  }
  return Head{is_big_endian,   dtypes[kind / 10 % 10], Head::Content(kind % 10),
              {rows, columns}, is_complex == 1,        name_bytes};
}

Objects objects_of(const Head& head, const std::string& name, const Numbers& real,
                   const std::shared_ptr<InputFile>& file) {
  if (head.content == Head::Content::sparse) {
    return {.unsupported = {{name, {name, "a sparse matrix of version 4", /*numeric=*/true}}}};
  }
  Matrix matrix{{.name = name}, [file] { return file; }, head.is_big_endian, real};
  if (head.content == Head::Content::text) {
    describe_text(matrix, head.extents);
  } else if (head.is_complex) {
    matrix.find_imaginary = [real](ByteSource& /*bytes*/) {
      return Numbers{real.dtype, real.offset + real.bytes, real.bytes};
    };
    describe_numbers(matrix, head.dtype == Dtype::float32 ? Dtype::complex64 : Dtype::complex128,
                     head.extents);
  } else {
    describe_numbers(matrix, head.dtype, head.extents);
  }
  return {.matrices = {{name, std::move(matrix)}}};
}

}  // namespace

bool is_version4(InputFile& file) {
  const std::optional<Head> head = parse_head(file.peek(0, head_bytes));
  if (!head) return false;
  const std::string name = file.peek(head_bytes, head->name_bytes);
  const std::string_view spelled = name.c_str();
  return name.ends_with('\0') && std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
         std::ranges::all_of(spelled, [](unsigned char c) { return std::isprint(c) != 0; });
}

Variables variables_of_version4(const std::shared_ptr<InputFile>& file) {
  Variables variables;
  for (std::int64_t offset = 0; offset == 0 || offset < file->size();) {
    file->reach(offset + head_bytes);
    const std::optional<Head> head = parse_head(file->peek(offset, head_bytes));
    if (!head) fail_damaged("{}: no MATLAB matrix starts at byte {}", file->name(), offset);
    const Numbers real{head->dtype, offset + head_bytes + head->name_bytes,
                       head->extents[0] * head->extents[1] * width_of(head->dtype)};
    const bool has_two_parts = head->is_complex && head->content != Head::Content::sparse;
    const std::string stored = file->peek(offset + head_bytes, head->name_bytes);
    const std::string name = clean_name(stored.substr(0, stored.find('\0')));
    offset = real.offset + real.bytes * (has_two_parts ? 2 : 1);
    file->reach(offset);
    if (name.empty()) fail_damaged("{}: the file is damaged: a matrix has no name", file->name());
    variables[name] = [head = *head, name, real, file] {
      return objects_of(head, name, real, file);
    };
    if (std::ssize(variables) > max_objects) {
      fail("{}: it has more variables than the limit of {}", file->name(), grouped(max_objects));
    }
  }
  return variables;
}

}  // namespace nxa::mat
