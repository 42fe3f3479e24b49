#pragma once

#include <optional>
#include <span>

#include "attributes/attributes.hpp"
#include "formats/hdf5/library.hpp"

namespace nxa::hdf5 {

/// Names a dataset's axes.
inline constexpr const char* labels_attribute = "DIMENSION_LABELS";

/// Whether an attribute ties datasets to their scales, and so is wrong in any other file.
[[nodiscard]] bool is_scale_bookkeeping(std::string_view name);

struct AttributeNames {
  std::vector<std::string> names;  ///< In the order of their creation, where that is known.
  bool complete = true;            ///< The library stops at one that it cannot decode.
};

[[nodiscard]] AttributeNames attribute_names(hid_t object);

/// Nothing if there is no such attribute, or it holds neither numbers nor text.
[[nodiscard]] std::optional<Attribute::Value> read_attribute(hid_t object, const char* name);

/// The attribute's one string; "" if it has none.
[[nodiscard]] std::string text_attribute(hid_t object, const char* name);

/// The attribute's integers; none if it holds anything else.
[[nodiscard]] std::vector<int> integers_attribute(hid_t object, const char* name);

/// Whose habits a file follows.
enum class Flavour {
  plain,   ///< h5py's: text has variable length.
  netcdf,  ///< Text has fixed length, and numbers are a list, even if there is one.
};

/// Those of numbers or text, in name order, without NetCDF's and the dimension scales' bookkeeping.
/// Describes the others in `unread`, if that is given.
[[nodiscard]] Attributes read_attributes(hid_t object, Flavour flavour,
                                         std::vector<std::string>* unread = nullptr);

// These replace an attribute of the same name.
[[nodiscard]] Id create_attribute(hid_t object, const std::string& name, hid_t type, hid_t space);
void write_value(hid_t object, const std::string& name, hid_t type, const Dims& shape,
                 const void* data);
void write_attributes(hid_t object, const Attributes& attributes, Flavour flavour);

/// Writes nothing unless an axis has a name.
void write_labels(hid_t dataset, std::span<const std::string> names);

/// A C-contiguous array's elements as they lie in a Block, and so in a file.
[[nodiscard]] std::vector<std::byte> stored_bytes(const Array& array);

}  // namespace nxa::hdf5
