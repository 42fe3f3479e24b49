#include "formats/zarr/elements.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "array/dtype.hpp"
#include "attributes/attributes.hpp"
#include "attributes/json_text.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "formats/elements/numpy_type.hpp"
#include "kernels/cast.hpp"

namespace nxa::zarr {
namespace {

using Bytes = std::vector<std::byte>;
using Type = JsonValue::Type;

constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::optional<Bytes> from_base64(std::string_view text, std::size_t size) {
  if (text.size() != (size + 2) / 3 * 4) return std::nullopt;
  Bytes bytes;
  unsigned pending = 0;
  int bits = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    const std::size_t value = base64_digits.find(digit);
    if (value == base64_digits.npos) return std::nullopt;
    pending = pending << 6 | value;
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    bytes.push_back(std::byte(pending >> bits));
  }
  return bytes.size() == size ? std::optional(bytes) : std::nullopt;
}

NumpyType numpy_type(const std::string& descr, std::optional<Dtype> void_dtype) {
  try {
    return parse_numpy_type(descr, void_dtype);
  } catch (const Error&) {
    throw Unreadable(fmt::format("elements of the unknown type '{}'", descr), true);
  }
}

/// Each field is [name, dtype] or [name, dtype, shape].
bool has_numbers(const JsonValue& dtype) {
  if (dtype.type() == Type::string) return numpy_type(dtype.text(), std::nullopt).numeric;
  return std::ranges::any_of(dtype.list(), [](const JsonValue& field) {
    return field.list().size() >= 2 && has_numbers(field.list()[1]);
  });
}

template <class Number, class... Base>
std::optional<Number> number_in(std::string_view text, Base... base) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return stop == text.end() && error == std::errc() ? std::optional(number) : std::nullopt;
}

/// Nothing if an integer dtype does not hold it.
template <class Number>
std::optional<Bytes> cast_number(Number number, Dtype from, Dtype to) {
  Bytes element(width_of(to));
  const CastKernel cast(from, to, Overflow::warn);
  const bool lost = cast(reinterpret_cast<const std::byte*>(&number), element.data(), 1);
  return lost && kind_of(to) != Kind::floating ? std::nullopt : std::optional(element);
}

std::optional<Bytes> parse_real(const JsonValue& value, Dtype dtype) {
  const std::string spelled = value.text();
  const std::string_view text = spelled;
  if (value.type() == Type::boolean) return cast_number(text == "true", Dtype::boolean, dtype);
  if (value.type() == Type::string && text.starts_with("0x")) {
    const auto bits = number_in<std::uint64_t>(text.substr(2), 16);
    if (!bits || (bits_of(dtype) < 64 && *bits >> bits_of(dtype) != 0)) return std::nullopt;
    const auto bytes = std::as_bytes(std::span(&*bits, 1)).first(width_of(dtype));
    return Bytes(bytes.begin(), bytes.end());
  }
  if (kind_of(dtype) == Kind::integer) {
    if (const auto n = number_in<std::int64_t>(text)) return cast_number(*n, Dtype::int64, dtype);
    if (const auto n = number_in<std::uint64_t>(text)) return cast_number(*n, Dtype::uint64, dtype);
  }
  if (const auto n = number_in<double>(text)) return cast_number(*n, Dtype::float64, dtype);
  return from_base64(text, width_of(dtype));
}

std::optional<Bytes> parse_element(const JsonValue& value, Dtype dtype) {
  if (kind_of(dtype) != Kind::complex || value.type() != Type::list)
    return parse_real(value, dtype);
  if (value.list().size() != 2) return std::nullopt;
  std::optional<Bytes> real = parse_real(value.list()[0], part_of(dtype));
  const std::optional<Bytes> imaginary = parse_real(value.list()[1], part_of(dtype));
  if (!real || !imaginary) return std::nullopt;
  real->insert(real->end(), imaginary->begin(), imaginary->end());
  return real;
}

ElementType text_type(bool is_bytes, std::int64_t width) {
  return {.dtype = Dtype::int64, .text = Text{is_bytes, width}};
}

}  // namespace

std::string name_in(const JsonValue& extension) {
  return (extension.type() == Type::string ? extension : extension.at("name")).string();
}

JsonValue settings_of(const JsonValue& codec) {
  static const JsonValue none = parse_json("{}");
  return codec.type() == Type::string ? none : codec.find("configuration").value_or(none);
}

ElementType parse_v2_dtype(const JsonValue& array, std::optional<Dtype> void_dtype) {
  const JsonValue dtype = array.at("dtype");
  if (dtype.type() == Type::list) {
    throw Unreadable("records (a structured dtype)", has_numbers(dtype));
  }
  const NumpyType type = numpy_type(dtype.string(), void_dtype);
  const std::optional<JsonValue> filters = array.find("filters");
  if (type.pickled && filters && !filters->list().empty()) {
    const std::string filter = filters->list()[0].at("id").string();
    if (filter == "vlen-utf8" || filter == "vlen-bytes")
      return text_type(filter == "vlen-bytes", 0);
  }
  if (!type.dtype) throw Unreadable(type.reason, type.numeric);
  if (type.text && type.bytes == 0) throw Unreadable("strings without a width", false);
  return {*type.dtype, type.big_endian, type.text};
}

ElementType parse_v3_dtype(const JsonValue& data_type, std::optional<Dtype> void_dtype) {
  const std::string name = name_in(data_type);
  for (const Dtype dtype : all_dtypes) {
    if (name == name_of(dtype) && dtype != Dtype::bit) return {dtype};
  }
  if (name == "string") return text_type(/*is_bytes=*/false, 0);
  if (name == "bytes" || name == "variable_length_bytes") return text_type(/*is_bytes=*/true, 0);
  if (const bool is_bytes = name == "null_terminated_bytes";
      is_bytes || name == "fixed_length_utf32") {
    const std::int64_t bytes = settings_of(data_type).at("length_bytes").integer();
    if (bytes <= 0 || (!is_bytes && bytes % 4 != 0))
      fail_damaged("its strings cannot have {} bytes", bytes);
    return text_type(is_bytes, is_bytes ? bytes : bytes / 4);
  }
  const auto mentions = [&](std::string_view word) { return name.find(word) != name.npos; };
  if (mentions("string") || mentions("_bytes")) {
    throw Unreadable(fmt::format("bytes or strings of the type '{}'", name), false);
  }
  if (mentions("datetime")) throw Unreadable(fmt::format("dates and times ({})", name), false);
  if (mentions("timedelta")) throw Unreadable(fmt::format("durations ({})", name), false);
  if (mentions("struct")) throw Unreadable("records (a structured dtype)", true);
  if (void_dtype && name == fmt::format("r{}", 8 * width_of(*void_dtype))) return {*void_dtype};
  throw Unreadable(fmt::format("elements of the unknown type '{}'", name), true);
}

std::vector<std::byte> parse_fill_value(const JsonValue& value, Dtype dtype) {
  std::optional<Bytes> element = parse_element(value, dtype);
  if (!element) fail_damaged("its fill_value {:.64} is no {} value", json_text(value), dtype);
  return *std::move(element);
}

std::vector<std::byte> parse_fill_value(const JsonValue& value, const Text& text) {
  std::string string = value.type() == Type::string ? value.string() : "";
  if (text.is_bytes) {
    const auto bytes = from_base64(string, std::min(string.find('='), string.size()) * 3 / 4);
    if (bytes) string.assign(reinterpret_cast<const char*>(bytes->data()), bytes->size());
  }
  if (text.width > 0) string.erase(string.find_last_not_of('\0') + 1);
  return *cast_number(text.lexicon->number_of(string), Dtype::int64, Dtype::int64);
}

std::string element_text(const Array& number, Dtype dtype) {
  // Readers take a JSON number for a float64.
  if (kind_of(dtype) == Kind::floating) dtype = Dtype::float64;
  if (kind_of(dtype) == Kind::complex) dtype = Dtype::complex128;
  if (kind_of(dtype) == Kind::boolean) dtype = Dtype::boolean;
  const Array wide = cast_numbers(number, dtype);
  return to_json(Array(dtype, Layout({}, {}, wide.layout().offset()), wide.buffer()));
}

std::optional<Array> cast_exactly(const Array& numbers, Dtype dtype) {
  if (numbers.dtype() == dtype) return numbers;
  if (kind_of(numbers.dtype()) == Kind::complex) return std::nullopt;
  const CastNumbers there = cast_noting_range(numbers, dtype);
  if (there.lost_range) return std::nullopt;
  const Array real = kind_of(dtype) == Kind::complex
                         ? cast_noting_range(numbers, part_of(dtype)).numbers
                         : there.numbers;
  const Array back = cast_noting_range(real, numbers.dtype()).numbers;
  return to_json(back) == to_json(numbers) ? std::optional(there.numbers) : std::nullopt;
}

std::string encode_fill_attribute(double value) {
  std::array<unsigned char, 9> bytes{};
  std::memcpy(bytes.data(), &value, sizeof value);
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const unsigned group = bytes[i] << 16 | bytes[i + 1] << 8 | bytes[i + 2];
    for (int shift = 18; shift >= 0; shift -= 6) text += base64_digits[group >> shift & 63];
  }
  text.back() = '=';
  return text;
}

std::optional<double> decode_fill_attribute(const std::string& text) {
  const std::optional<Bytes> bytes = from_base64(text, sizeof(double));
  if (!bytes) return std::nullopt;
  double value = 0;
  std::memcpy(&value, bytes->data(), sizeof value);
  return value;
}

}  // namespace nxa::zarr
