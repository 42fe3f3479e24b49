#include "formats/zarr/filters.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "formats/elements/numpy_type.hpp"
#include "kernels/cast.hpp"
#include "kernels/copy.hpp"

namespace nxa::zarr {
namespace {

[[noreturn]] void refuse_filter(const std::string& name, std::string_view type) {
  throw Unreadable(fmt::format("data behind the filter '{}' for the type '{}'", name, type), true);
}

std::optional<NumpyType> known_type(const std::string& descr) try {
  // zarr-python stores a dtype as its user spelled it, and these are Python's own.
  return parse_numpy_type(descr == "float" ? "f8" : descr == "int" ? "i8" : descr, std::nullopt);
} catch (const Error&) {
  return std::nullopt;
}

ElementType type_in(const std::string& name, const std::optional<JsonValue>& setting,
                    const ElementType& otherwise) {
  if (!setting) return otherwise;
  const std::optional<NumpyType> type = known_type(setting->string());
  if (!type || !type->dtype || type->text) refuse_filter(name, setting->string());
  return {*type->dtype, type->big_endian};
}

double number_at(const JsonValue& settings, std::string_view key) {
  const JsonValue value = settings.at(key);
  value.require(JsonValue::Type::number);
  const std::string text = value.text();
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool is_plain_integer(Dtype dtype) {
  return kind_of(dtype) == Kind::integer && !is_sub_byte(dtype);
}

bool is_wide_float(Dtype dtype) { return dtype == Dtype::float32 || dtype == Dtype::float64; }

/// In which NumPy adds up differences of one dtype into another. Integers wrap alike in any.
Dtype sum_dtype(Dtype encoded, Dtype decoded) {
  if (is_plain_integer(encoded) && is_plain_integer(decoded)) return decoded;
  const auto float_bits = [](Dtype dtype) {
    return is_plain_integer(dtype) ? 2 * bits_of(dtype) : bits_of(dtype);
  };
  const int bits = std::max(float_bits(encoded), float_bits(decoded));
  if (bits <= 16) return Dtype::float16;
  return bits == 32 ? Dtype::float32 : Dtype::float64;
}

template <class Number>
std::span<Number> numbers_of(ChunkBytes& chunk) {
  return {reinterpret_cast<Number*>(chunk.bytes().data()), chunk.size() / sizeof(Number)};
}

template <class Number>
void add_up_as(ChunkBytes& chunk) {
  const std::span numbers = numbers_of<Number>(chunk);
  std::partial_sum(numbers.begin(), numbers.end(), numbers.begin());
}

void add_up(ChunkBytes& chunk, Dtype dtype) {
  if (dtype == Dtype::float32) return add_up_as<float>(chunk);
  if (dtype == Dtype::float64) return add_up_as<double>(chunk);
  switch (width_of(dtype)) {
    case 1: return add_up_as<std::uint8_t>(chunk);
    case 2: return add_up_as<std::uint16_t>(chunk);
    case 4: return add_up_as<std::uint32_t>(chunk);
    default: return add_up_as<std::uint64_t>(chunk);
  }
}

template <class Number>
void unscale(ChunkBytes& chunk, Number scale, Number offset) {
  for (Number& number : numbers_of<Number>(chunk)) number = number / scale + offset;
}

void swap_if_big_endian(ChunkBytes& chunk, const ElementType& type) {
  const int width = width_of(part_of(type.dtype));
  if (type.big_endian) swap_bytes(chunk.bytes().data(), chunk.size() / width, width);
}

/// As NumPy's astype, wherever that is defined.
void convert(ChunkBytes& chunk, Dtype from, Dtype to) {
  if (from == to) return;
  const bool wraps = kind_of(from) == Kind::integer && kind_of(to) == Kind::integer;
  const CastKernel cast(from, to, wraps ? Overflow::wrap : Overflow::warn);
  const std::byte* numbers = chunk.bytes().data();
  const std::int64_t count = chunk.size() / width_of(from);
  cast(numbers, chunk.next(count * width_of(to)).data(), count);
}

}  // namespace

std::optional<NumberFilter> NumberFilter::named(const std::string& name, const JsonValue& settings,
                                                const ElementType& given) {
  const bool is_cast = name == "astype";
  if (!is_cast && name != "quantize" && name != "delta" && name != "fixedscaleoffset") {
    return std::nullopt;
  }
  if (given.text) refuse_filter(name, "text");
  NumberFilter filter;
  filter.decoded_ = type_in(name, settings.find(is_cast ? "decode_dtype" : "dtype"), given);
  filter.encoded_ =
      type_in(name, settings.find(is_cast ? "encode_dtype" : "astype"), filter.decoded_);
  const Dtype encoded = filter.encoded_.dtype;
  const Dtype decoded = filter.decoded_.dtype;
  filter.computed_ = decoded;
  if (name == "delta") {
    filter.step_ = Step::add_up;
    filter.computed_ = sum_dtype(encoded, decoded);
  } else if (name == "fixedscaleoffset") {
    filter.step_ = Step::scale;
    filter.computed_ = is_plain_integer(encoded) ? Dtype::float64 : encoded;
    filter.scale_ = number_at(settings, "scale");
    filter.offset_ = number_at(settings, "offset");
  }

  const bool computes = filter.step_ != Step::none;
  const bool are_alike = (kind_of(encoded) == Kind::complex) == (kind_of(decoded) == Kind::complex);
  for (const Dtype dtype : {encoded, decoded}) {
    const bool is_real = is_plain_integer(dtype) || kind_of(dtype) == Kind::floating;
    if (is_sub_byte(dtype) || (computes ? !is_real : !are_alike))
      refuse_filter(name, name_of(dtype));
  }
  if (computes && !is_plain_integer(filter.computed_) && !is_wide_float(filter.computed_)) {
    refuse_filter(name, name_of(filter.computed_));
  }
  return filter;
}

void NumberFilter::set_stored_order(bool big_endian) {
  encoded_.big_endian = big_endian;
  decoded_.big_endian = false;
}

std::int64_t NumberFilter::encoded_bytes(std::int64_t decoded_bytes) const {
  return total_bytes(decoded_bytes / width_of(decoded_.dtype), width_of(encoded_.dtype));
}

void NumberFilter::decode(ChunkBytes& chunk, std::int64_t most_bytes) const {
  if (chunk.size() % width_of(encoded_.dtype) != 0 || chunk.size() > encoded_bytes(most_bytes)) {
    fail_damaged("its {} bytes are no chunk of {}", chunk.size(), encoded_.dtype);
  }
  swap_if_big_endian(chunk, encoded_);
  convert(chunk, encoded_.dtype, computed_);
  if (step_ == Step::add_up) {
    add_up(chunk, computed_);
  } else if (step_ == Step::scale && computed_ == Dtype::float32) {
    unscale(chunk, float(scale_), float(offset_));
  } else if (step_ == Step::scale) {
    unscale(chunk, scale_, offset_);
  }
  convert(chunk, computed_, decoded_.dtype);
  swap_if_big_endian(chunk, decoded_);
}

}  // namespace nxa::zarr
