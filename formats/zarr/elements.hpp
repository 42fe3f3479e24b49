// How Zarr's metadata spells dtypes and single values. These errors do not name the file.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "attributes/json_value.hpp"
#include "base/lexicon.hpp"
#include "nxa/array.hpp"
#include "nxa/error.hpp"

namespace nxa::zarr {

/// An array that is well formed, but of a type or behind a codec that nxa lacks. The message is a
/// reason as in Unsupported.
class Unreadable : public Error {
 public:
  Unreadable(const Message& reason, bool holds_numbers) : Error(reason), numeric(holds_numbers) {}

  bool numeric;
};

struct ElementType {
  Dtype dtype{};
  bool big_endian = false;
  std::optional<Text> text;
};

/// An extension point's name: the value itself, or its member "name".
[[nodiscard]] std::string name_in(const JsonValue& extension);

/// Its "configuration", or an empty object.
[[nodiscard]] JsonValue settings_of(const JsonValue& codec);

/// `void_dtype` is the type of plain bytes of its width. Both throw Unreadable.
[[nodiscard]] ElementType parse_v2_dtype(const JsonValue& array, std::optional<Dtype> void_dtype);
[[nodiscard]] ElementType parse_v3_dtype(const JsonValue& data_type,
                                         std::optional<Dtype> void_dtype);

/// One element, as it lies in a Block.
[[nodiscard]] std::vector<std::byte> parse_fill_value(const JsonValue& value, Dtype dtype);

/// The same for text. What is no string stands for "".
[[nodiscard]] std::vector<std::byte> parse_fill_value(const JsonValue& value, const Text& text);

/// One number as the fill value of an array of `dtype`, which must hold it.
[[nodiscard]] std::string element_text(const Array& number, Dtype dtype);

/// Nothing unless `dtype` holds the very values. NaN counts as one value.
[[nodiscard]] std::optional<Array> cast_exactly(const Array& numbers, Dtype dtype);

/// xarray's spelling of a float `_FillValue` in version 3: the base64 of a float64.
[[nodiscard]] std::string encode_fill_attribute(double value);
[[nodiscard]] std::optional<double> decode_fill_attribute(const std::string& text);

}  // namespace nxa::zarr
