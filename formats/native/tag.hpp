// The four letters that name a record or a field.
#pragma once

#include <cstdint>
#include <string_view>

namespace nxa::native {

constexpr std::uint32_t tag_code(std::string_view letters) {
  return letters[0] | letters[1] << 8 | letters[2] << 16 | letters[3] << 24;
}

enum class Tag : std::uint32_t {
  // Records. The first two are fields of an index too, and `data` is one of an attribute.
  array = tag_code("ARRY"),
  group = tag_code("GRUP"),
  sums = tag_code("SUMS"),
  data = tag_code("DATA"),
  chunk = tag_code("CHNK"),
  table = tag_code("TABL"),
  index = tag_code("INDX"),
  tail = tag_code("TAIL"),

  // Fields.
  name = tag_code("NAME"),
  dtype = tag_code("TYPE"),
  shape = tag_code("SHAP"),
  view = tag_code("VIEW"),
  grid = tag_code("GRID"),
  codec = tag_code("CODC"),
  strings = tag_code("STRS"),
  sorted = tag_code("sort"),
  axes = tag_code("axes"),
  unlimited = tag_code("grow"),
  coordinate = tag_code("coor"),
  attribute = tag_code("attr"),
  text = tag_code("TEXT"),
  list = tag_code("LIST"),
  json = tag_code("JSON"),
  digest = tag_code("hash"),
};

/// Whether a reader that does not know the tag may pass over it: its first letter is lower case.
constexpr bool is_optional(Tag tag) { return (static_cast<std::uint32_t>(tag) & 0x20) != 0; }

inline std::string_view letters_of(const Tag& tag) {
  return {reinterpret_cast<const char*>(&tag), sizeof tag};
}

}  // namespace nxa::native
