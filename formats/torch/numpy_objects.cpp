#include "formats/torch/numpy_objects.hpp"

#include <algorithm>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "formats/elements/numpy_type.hpp"
#include "formats/elements/strings.hpp"
#include "kernels/copy.hpp"

namespace nxa::torch {
namespace {

constexpr std::string_view from_state = "numpy.core.multiarray._reconstruct";
constexpr std::string_view from_buffer = "numpy.core.numeric._frombuffer";  // In protocol 5.

/// "<f4", from dtype("f4", ...) with the state (version, "<", ...). "" for any other value.
std::string descr_in(const Value& value) {
  if (class_of(value) != "numpy.dtype") return "";
  const Object& call = *object_in(value);
  const Value code = item_of(call.arguments(), 0);
  constexpr std::string_view extension = "ml_dtypes.";
  const std::string_view global = global_in(code);
  return fmt::format(
      "{}{}", word_in(item_of(sequence_in(call.state()), 1)),
      global.starts_with(extension) ? global.substr(extension.size()) : word_in(code));
}

NumpyType type_in(const Value& value) {
  const std::string descr = descr_in(value);
  // Unlike in an npy file, two plain bytes are never bfloat16.
  if (descr.find('V') == 1) return {.reason = "records or plain bytes"};
  try {
    return parse_numpy_type(descr, std::nullopt);
  } catch (const Error&) {
    return {.reason = "elements of an unknown type"};
  }
}

struct ArrayParts {
  Value bytes;
  Value dtype;
  Value shape;
  bool is_fortran = false;
  Value axes;  ///< Unless None, the array is this permutation of the one that has that shape.
};

ArrayParts parts_of(const Object& call, bool is_from_buffer) {
  if (is_from_buffer) {
    const Values given = call.arguments();
    return {item_of(given, 0), item_of(given, 1), item_of(given, 2),
            word_in(item_of(given, 3)) == "F", item_of(given, 4)};
  }
  const Values state = sequence_in(call.state());
  const Value order = item_of(state, 3);
  return {item_of(state, 4), item_of(state, 2), item_of(state, 1),
          order == Value(true) || order == Value(std::int64_t{1})};
}

Layout layout_of(const ArrayParts& parts, const Dims& shape) {
  check_shape(shape);
  Dims order = all_axes(shape.size());
  if (const std::optional<Dims> axes = dims_in(parts.axes)) {
    if (!std::ranges::is_permutation(*axes, order)) fail_damaged("its axes have no order");
    return {pick(shape, *axes), pick(c_strides(shape), *axes)};
  }
  if (parts.is_fortran) std::ranges::reverse(order);
  return {shape, dense_strides(shape, order)};
}

/// With a last axis for the `width` characters of each string.
Layout layout_of_characters(const Layout& strings, std::int64_t width) {
  Dims shape = strings.shape();
  Dims strides = strings.strides();
  for (std::int64_t& stride : strides) stride *= width;
  shape.push_back(width);
  strides.push_back(1);
  return {shape, strides};
}

}  // namespace

bool makes_numpy_array(std::string_view global) {
  return global == from_state || global == from_buffer;
}

Reading read_numpy_array(const Value& value) {
  const std::string_view maker = class_of(value);
  if (!makes_numpy_array(maker)) return {};
  const ArrayParts parts = parts_of(*object_in(value), maker == from_buffer);
  const NumpyType type = type_in(parts.dtype);
  if (!type.dtype) {
    return Unsupported{"", compose("a NumPy array of {}", type.reason), type.numeric};
  }
  const std::optional<Dims> shape = dims_in(parts.shape);
  const std::optional<Payload> payload = payload_in(parts.bytes);
  if (!shape || !payload) return Unsupported{"", "a NumPy array in an unknown form", true};

  const Layout layout = layout_of(parts, *shape);
  if (!payload->may_hold(total_bytes(layout.size(), type.bytes))) {
    fail_damaged("its bytes do not fit its shape, {}", *shape);
  }
  if (!type.text) return StoredArray{*type.dtype, layout, *payload, 0, type.big_endian};
  return StoredArray{type.text->is_bytes ? Dtype::uint8 : Dtype::uint32,
                     layout_of_characters(layout, type.text->width),
                     *payload,
                     0,
                     type.big_endian,
                     type.text};
}

std::optional<Attribute::Value> numpy_plain_value(const Pickle& pickle, const Value& value) {
  if (std::string descr = descr_in(value); !descr.empty()) return descr;
  if (class_of(value) != "numpy.core.multiarray.scalar") return std::nullopt;
  const Values arguments = object_in(value)->arguments();
  const NumpyType type = type_in(item_of(arguments, 0));
  const std::optional<Payload> payload = payload_in(item_of(arguments, 1));
  constexpr std::int64_t longest_scalar = 64 << 10;
  if (!type.dtype || !payload || type.bytes > longest_scalar || !payload->may_hold(type.bytes)) {
    return std::nullopt;
  }
  std::string stored(type.bytes, '\0');
  const std::span bytes = std::as_writable_bytes(std::span(stored));
  open_payload(pickle.source(), *payload, pickle.name())->read(0, bytes);
  const int word = type.text ? 4 : alignment_of(*type.dtype);
  if (type.big_endian) swap_bytes(bytes.data(), type.bytes / word, word);
  if (type.text) return std::string(type.text->lexicon->at(number_of_padded(stored, *type.text)));
  Array number(*type.dtype, {});
  std::ranges::copy(bytes, Claim(number.buffer()).writable_bytes().begin());
  return number;
}

}  // namespace nxa::torch
