#include "formats/native/fields.hpp"

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"

namespace nxa::native {
namespace {

struct FieldHead {
  Tag tag;
  std::uint32_t size;
};

}  // namespace

void add_field(std::string& body, Tag tag, std::string_view value) {
  // A size that does not fit makes the body larger than a record may be.
  const FieldHead head{tag, static_cast<std::uint32_t>(value.size())};
  body.append(reinterpret_cast<const char*>(&head), sizeof head).append(value);
}

std::string encode_integers(const Dims& integers) {
  return {reinterpret_cast<const char*>(integers.data()), integers.size() * sizeof(std::int64_t)};
}

Dims decode_integers(std::string_view value) {
  if (value.size() % sizeof(std::int64_t) != 0) fail_damaged("a field ends inside an integer");
  Dims integers = Dims::filled(static_cast<int>(value.size() / sizeof(std::int64_t)), 0);
  std::memcpy(integers.data(), value.data(), value.size());
  return integers;
}

Fields::Fields(std::string_view body) {
  while (!body.empty()) {
    FieldHead head{};
    std::memcpy(&head, body.data(), std::min(sizeof head, body.size()));
    if (sizeof head + head.size > body.size()) fail_damaged("a field is longer than its room");
    fields_.push_back({head.tag, body.substr(sizeof head, head.size)});
    body.remove_prefix(sizeof head + head.size);
  }
}

Fields::Fields(std::string_view body, std::initializer_list<Tag> known) : Fields(body) {
  for (const Field& field : fields_) {
    if (!is_optional(field.tag) && std::ranges::find(known, field.tag) == known.end()) {
      throw TooNew(fmt::format("the field {}", letters_of(field.tag)));
    }
  }
}

std::string_view Fields::name_in(std::string_view body) { return Fields(body).get(Tag::name); }

std::vector<std::string_view> Fields::all(Tag tag) const {
  std::vector<std::string_view> values;
  for (const Field& field : fields_) {
    if (field.tag == tag) values.push_back(field.value);
  }
  return values;
}

std::optional<std::string_view> Fields::find(Tag tag) const {
  const std::vector<std::string_view> values = all(tag);
  if (values.size() > 1) fail_damaged("the field {} is there twice", letters_of(tag));
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

std::string_view Fields::get(Tag tag) const {
  const std::optional<std::string_view> value = find(tag);
  if (!value) fail_damaged("the field {} is missing", letters_of(tag));
  return *value;
}

std::int64_t Fields::integer(Tag tag) const {
  const Dims integers = decode_integers(get(tag));
  if (integers.size() != 1) fail_damaged("the field {} is not one integer", letters_of(tag));
  return integers[0];
}

}  // namespace nxa::native
