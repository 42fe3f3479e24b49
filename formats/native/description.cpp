#include "formats/native/description.hpp"

#include <algorithm>
#include <utility>

#include "attributes/conventions.hpp"
#include "attributes/json_value.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/native/fields.hpp"
#include "formats/native/record.hpp"
#include "kernels/copy.hpp"

namespace nxa::native {
namespace {

constexpr std::int64_t zstd_codec = 1;

std::string encode_texts(const std::vector<std::string>& texts) {
  std::string body;
  for (const std::string& text : texts) add_field(body, Tag::text, text);
  return body;
}

std::vector<std::string> decode_texts(std::string_view body) {
  const std::vector<std::string_view> texts = Fields(body, {Tag::text}).all(Tag::text);
  return {texts.begin(), texts.end()};
}

std::string encode_flags(const std::vector<bool>& flags) { return {flags.begin(), flags.end()}; }

void add_dtype_and_shape(std::string& body, Dtype dtype, const Dims& shape) {
  add_field(body, Tag::dtype, encode_integers({static_cast<std::int64_t>(dtype)}));
  add_field(body, Tag::shape, encode_integers(shape));
}

Dtype dtype_in(const Fields& fields) {
  const auto code = static_cast<std::uint64_t>(fields.integer(Tag::dtype));
  if (code >= all_dtypes.size()) throw TooNew(fmt::format("dtype {}", code));
  return all_dtypes[code];
}

Dims shape_in(const Fields& fields) {
  Dims shape = decode_integers(fields.get(Tag::shape));
  check_shape(shape);
  return shape;
}

std::string packed_elements(const Array& numbers) {
  const Dtype dtype = numbers.dtype();
  const std::int64_t first = numbers.layout().offset();
  std::string packed(packed_bytes(dtype, numbers.size()), '\0');
  auto* to = reinterpret_cast<std::byte*>(packed.data());
  const Claim claim(numbers.buffer());
  if (is_sub_byte(dtype)) {
    std::vector<std::byte> elements(numbers.size());
    unpack_elements(claim.bytes().data(), first, numbers.size(), bits_of(dtype), elements.data());
    pack_elements(elements.data(), 0, numbers.size(), bits_of(dtype), to);
  } else {
    std::ranges::copy(claim.bytes().subspan(first * width_of(dtype), packed.size()), to);
  }
  return packed;
}

void add_attributes(std::string& body, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    std::string fields;
    add_field(fields, Tag::name, name);
    if (const auto* text = std::get_if<std::string>(&value)) {
      add_field(fields, Tag::text, *text);
    } else if (const auto* json = std::get_if<JsonText>(&value)) {
      add_field(fields, Tag::json, json->text);
    } else if (const auto* numbers = std::get_if<Array>(&value)) {
      add_dtype_and_shape(fields, numbers->dtype(), numbers->shape());
      add_field(fields, Tag::data, packed_elements(*numbers));
    } else {
      add_field(fields, Tag::list, encode_texts(std::get<std::vector<std::string>>(value)));
    }
    add_field(body, Tag::attribute, fields);
  }
}

Attribute::Value decode_value(std::string_view body) {
  const Fields fields(
      body, {Tag::name, Tag::text, Tag::list, Tag::json, Tag::dtype, Tag::shape, Tag::data});
  if (const auto text = fields.find(Tag::text)) return std::string(*text);
  if (const auto list = fields.find(Tag::list)) return decode_texts(*list);
  if (const auto json = fields.find(Tag::json)) {
    if (!is_json(*json)) fail_damaged("an attribute is not the JSON that it claims to be");
    return JsonText{std::string(*json)};
  }
  const Dtype dtype = dtype_in(fields);
  const Dims shape = shape_in(fields);
  const Bytes data = bytes_of(fields.get(Tag::data));
  if (std::ssize(data) != packed_bytes(dtype, product(shape))) {
    fail_damaged("an attribute has {} bytes for {} {}", data.size(), dtype, shape);
  }
  Array numbers(dtype, shape);
  const Claim claim(numbers.buffer());
  std::ranges::copy(data, claim.writable_bytes().begin());
  return numbers;
}

Attributes attributes_in(const Fields& fields, const SkipAttribute& skip) {
  Attributes attributes;
  for (const std::string_view body : fields.all(Tag::attribute)) {
    const std::string name(Fields::name_in(body));
    try {
      attributes.push_back({name, decode_value(body)});
    } catch (const TooNew& cause) {
      // Without such a one, the values would be wrong.
      const Attribute unread{name};
      if (packs(unread)) throw;
      skip(name, cause);
    }
  }
  return attributes;
}

}  // namespace

void check_name(const std::string& name) {
  if (name.size() > max_name_bytes) {
    fail("a name has {} bytes, which is past the limit of {}", name.size(), max_name_bytes);
  }
  const std::string parts = '/' + name + '/';
  if (name != clean_name(name) || parts.find("/./") != parts.npos ||
      parts.find("/../") != parts.npos) {
    fail_damaged("'{}' is not a valid name", name);
  }
}

void check_chunks(const Description& array) {
  const Dims& chunks = *array.chunks;
  const auto is_positive = [](std::int64_t extent) { return extent > 0; };
  if (chunks.size() != array.shape.size() || !std::ranges::all_of(chunks, is_positive)) {
    fail_damaged("the chunks {} do not fit shape {}", chunks, array.shape);
  }
  check_shape(chunks);
  if (product(chunks) * width_of(array.dtype) > max_body_bytes) {
    fail("the chunks {} are larger than the limit of {}", chunks, size_text(max_body_bytes));
  }
  if (product(chunk_counts(array.shape, chunks)) > max_body_bytes / 8) {
    fail("the chunks {} are more than the limit of {}", chunks, max_body_bytes / 8);
  }
}

std::string encode(const Description& array) {
  std::string body;
  add_field(body, Tag::name, array.name);
  add_dtype_and_shape(body, array.dtype,
                      array.strings ? array.strings->shape : array.layout().shape());
  if (array.strings) {
    const Text& text = array.strings->text;
    add_field(body, Tag::strings,
              encode_integers({array.shape[0], text.is_bytes ? 1 : 0, text.width}));
  }
  if (array.view) {
    Dims integers = array.view->strides();
    integers.insert(0, array.view->offset());
    add_field(body, Tag::view, encode_integers(integers));
  }
  if (array.chunks) add_field(body, Tag::grid, encode_integers(*array.chunks));
  if (array.compressed) add_field(body, Tag::codec, encode_integers({zstd_codec}));
  if (array.sorted) add_field(body, Tag::sorted, "");
  if (!array.axis_names.empty()) add_field(body, Tag::axes, encode_texts(array.axis_names));
  if (std::ranges::count(array.unlimited, true) > 0) {
    add_field(body, Tag::unlimited, encode_flags(array.unlimited));
  }
  if (array.is_coordinate) add_field(body, Tag::coordinate, "");
  add_attributes(body, array.attributes);
  return body;
}

std::string encode(const GroupInfo& group) {
  std::string body;
  add_field(body, Tag::name, group.name);
  add_attributes(body, group.attributes);
  return body;
}

Description decode_array(std::string_view body, const SkipAttribute& skip) {
  const Fields fields(
      body, {Tag::name, Tag::dtype, Tag::shape, Tag::view, Tag::grid, Tag::codec, Tag::strings});
  Description array{.name = std::string(fields.get(Tag::name)),
                    .dtype = dtype_in(fields),
                    .shape = shape_in(fields),
                    .sorted = fields.find(Tag::sorted).has_value(),
                    .is_coordinate = fields.find(Tag::coordinate).has_value()};
  if (const auto axes = fields.find(Tag::axes)) {
    array.axis_names = decode_texts(*axes);
    if (std::ssize(array.axis_names) != array.shape.size()) {
      fail_damaged("it names {} axes of shape {}", array.axis_names.size(), array.shape);
    }
  }
  if (const auto flags = fields.find(Tag::unlimited)) {
    array.unlimited.assign(flags->begin(), flags->end());
    if (std::ssize(array.unlimited) != array.shape.size()) {
      fail_damaged("it tells whether {} axes of shape {} may grow", flags->size(), array.shape);
    }
  }
  if (const auto view = fields.find(Tag::view)) {
    const Dims integers = decode_integers(*view);
    if (integers.size() != array.shape.size() + 1) fail_damaged("its view has the wrong rank");
    array.view = Layout(array.shape, Dims(integers.begin() + 1, integers.end()), integers[0]);
    array.shape = {array.view->span().hi};
  }
  if (const auto strings = fields.find(Tag::strings)) {
    const Dims integers = decode_integers(*strings);
    if (integers.size() != 3 || array.view || array.dtype != Dtype::uint8 || integers[2] < 0 ||
        integers[2] > max_text_bytes || integers[0] / 4 < product(array.shape))
      fail_damaged("what it says of its strings cannot be");
    array.strings = {{.is_bytes = integers[1] != 0, .width = integers[2]}, array.shape};
    array.shape = {integers[0]};
    check_shape(array.shape);
  }
  if (const auto grid = fields.find(Tag::grid)) {
    array.chunks = decode_integers(*grid);
    check_chunks(array);
  }
  if (fields.find(Tag::codec)) {
    const std::int64_t codec = fields.integer(Tag::codec);
    if (codec != zstd_codec) throw TooNew(fmt::format("codec {}", codec));
    if (!array.chunks) fail_damaged("it has a codec, but no chunks");
    array.compressed = true;
  }
  array.attributes = attributes_in(fields, skip);
  return array;
}

GroupInfo decode_group(std::string_view body, const SkipAttribute& skip) {
  const Fields fields(body, {Tag::name});
  return {std::string(fields.get(Tag::name)), attributes_in(fields, skip)};
}

}  // namespace nxa::native
