#include "formats/npy/descr.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "formats/common/locator.hpp"
#include "formats/damage.hpp"

namespace nxa::npy {
namespace {

using Type = Literal::Type;

/// Far enough from the type's own limit that sizes can be added up.
constexpr std::int64_t max_bytes = std::int64_t{1} << 60;

struct Code {
  Dtype dtype;
  std::string_view sized;
  std::string_view letter;
};

constexpr Code codes[] = {
    {Dtype::boolean, "b1", "?"},   {Dtype::int8, "i1", "b"},        {Dtype::uint8, "u1", "B"},
    {Dtype::int16, "i2", "h"},     {Dtype::uint16, "u2", "H"},      {Dtype::int32, "i4", "i"},
    {Dtype::uint32, "u4", "I"},    {Dtype::int64, "i8", "q"},       {Dtype::uint64, "u8", "Q"},
    {Dtype::float16, "f2", "e"},   {Dtype::float32, "f4", "f"},     {Dtype::float64, "f8", "d"},
    {Dtype::complex64, "c8", "F"}, {Dtype::complex128, "c16", "D"},
};

std::optional<Dtype> dtype_of(std::string_view code) {
  for (const Code& row : codes) {
    if (code == row.sized || code == row.letter) return row.dtype;
  }
  if (code == "f1") return Dtype::float8_e5m2;  // As ml_dtypes saves it.
  for (const Dtype dtype : all_dtypes) {
    if (code == name_of(dtype)) return dtype;
  }
  return std::nullopt;
}

Record unread(std::string reason, bool numeric, std::int64_t bytes) {
  return {{{.reason = std::move(reason), .numeric = numeric}}, bytes};
}

Record plain_bytes(std::int64_t bytes, bool big_endian, std::optional<Dtype> dtype) {
  if (!dtype || width_of(*dtype) != bytes) {
    // ml_dtypes, JAX and MLX save bfloat16 so.
    if (bytes == 2) return {{{.dtype = Dtype::bfloat16, .big_endian = big_endian}}, bytes};
    const std::string what = fmt::format("{}-byte elements of unknown type (V{})", bytes, bytes);
    const auto fits = [&](Dtype known) { return width_of(known) == bytes; };
    if (std::ranges::none_of(all_dtypes, fits)) return unread(what, false, bytes);
    return unread(what + "; name a type of that size with --dtype", true, bytes);
  }
  return {{{.dtype = dtype, .big_endian = big_endian}}, bytes};
}

Record parse_code(std::string_view descr, std::optional<Dtype> void_dtype) {
  const bool big_endian = descr.starts_with('>');
  const std::string_view code = descr.substr(descr.find_first_of("<>=|") == 0 ? 1 : 0);
  if (const std::optional<Dtype> dtype = dtype_of(code)) {
    return {{{.dtype = dtype, .big_endian = big_endian}}, width_of(*dtype)};
  }
  if (code.starts_with('O')) return {.pickled = true};
  if (code.starts_with("M8")) return unread("dates and times (datetime64)", false, 8);
  if (code.starts_with("m8")) return unread("durations (timedelta64)", false, 8);

  std::int64_t size = -1;
  if (code.size() > 1 && std::from_chars(code.begin() + 1, code.end(), size).ptr == code.end() &&
      size >= 0) {
    if (code[0] == 'V') return plain_bytes(total_bytes(size, 1), big_endian, void_dtype);
    if (code[0] == 'U') return unread("strings", false, total_bytes(size, 4));
    if (code[0] == 'S' || code[0] == 'a') return unread("strings", false, total_bytes(size, 1));
    if (code == "f12" || code == "f16" || code == "c24" || code == "c32") {
      return unread(fmt::format("long doubles ({}), whose bits differ between machines", code),
                    true, size);
    }
  }
  fail("the dtype '{}' is unknown", descr.substr(0, 64));
}

Record subarray(Record element, const Literal& extents) {
  const bool bare = extents.type == Type::integer;
  const Dims shape = parse_shape(bare ? Literal{.type = Type::tuple, .items = {extents}} : extents);
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    for (Member& member : element.members) {
      member.shape.insert(0, shape[axis]);
      member.byte_strides.insert(0, element.bytes);
      check_shape(member.shape);
    }
    element.bytes = total_bytes(shape[axis], element.bytes);
  }
  return element;
}

/// A field is (name, descr) or (name, descr, shape), and its name may be (title, name).
const std::string& name_of_field(const Literal& field) {
  const bool is_sequence = field.type == Type::tuple || field.type == Type::list;
  if (is_sequence && (field.items.size() == 2 || field.items.size() == 3)) {
    const Literal& first = field.items[0];
    const Literal& name = first.items.size() == 2 ? first.items[1] : first;
    if (name.type == Type::string) return name.text;
  }
  fail_damaged("the header is damaged: a member of its descr is not (name, dtype)");
}

Record parse_fields(const Literal& fields, std::optional<Dtype> void_dtype) {
  Record record;
  for (const Literal& field : fields.items) {
    const std::string name = clean_name(name_of_field(field));
    Record part = parse_descr(field.items[1], void_dtype);
    if (field.items.size() == 3) part = subarray(std::move(part), field.items[2]);
    const bool is_padding = name.empty() && field.items[1].text.find('V') != std::string::npos;
    if (is_padding) part.members.clear();
    for (Member& member : part.members) {
      member.name = join_names(name, member.name);
      if (member.name.size() > max_name_bytes) {
        fail("a member's name is longer than the limit of {} bytes", max_name_bytes);
      }
      member.offset += record.bytes;
      record.members.push_back(std::move(member));
    }
    record.bytes = total_bytes(record.bytes + part.bytes, 1);
    record.pickled = record.pickled || part.pickled;
  }
  return record;
}

}  // namespace

Record parse_descr(const Literal& descr, std::optional<Dtype> void_dtype) {
  if (descr.type == Type::string) return parse_code(descr.text, void_dtype);
  if (descr.type == Type::list) return parse_fields(descr, void_dtype);
  if (descr.type != Type::tuple || descr.items.size() != 2) {
    fail_damaged("the header is damaged: its descr is neither a dtype nor a list of members");
  }
  return subarray(parse_descr(descr.items[0], void_dtype), descr.items[1]);
}

Dims parse_shape(const Literal& shape) {
  const auto is_integer = [](const Literal& item) { return item.type == Type::integer; };
  if (shape.type != Type::tuple || !std::ranges::all_of(shape.items, is_integer)) {
    fail_damaged("the header is damaged: a shape is not a tuple of integers");
  }
  Dims extents;
  for (const Literal& item : shape.items) extents.push_back(item.number);
  check_shape(extents);
  return extents;
}

std::int64_t total_bytes(std::int64_t count, std::int64_t bytes) {
  if (bytes != 0 && count > max_bytes / bytes) {
    fail("the header claims more than the limit of 2^60 bytes");
  }
  return count * bytes;
}

std::string descr_of(Dtype dtype) {
  if (dtype == Dtype::bit) dtype = Dtype::boolean;
  if (dtype == Dtype::bfloat16) return "<V2";
  const Code* row = std::ranges::find(codes, dtype, &Code::dtype);
  if (row == std::end(codes)) return std::string(name_of(dtype));
  return fmt::format("{}{}", width_of(dtype) == 1 ? '|' : '<', row->sized);
}

}  // namespace nxa::npy
