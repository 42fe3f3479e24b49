#include "formats/npy/descr.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"

namespace nxa::npy {
namespace {

using Type = Literal::Type;

Record parse_code(std::string_view descr, std::optional<Dtype> void_dtype) {
  const NumpyType type = parse_numpy_type(descr, void_dtype);
  if (type.pickled) return {.pickled = true};
  return {{{.dtype = type.dtype,
            .big_endian = type.big_endian,
            .reason = type.reason,
            .numeric = type.numeric,
            .text = type.text}},
          type.bytes};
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

}  // namespace nxa::npy
