#pragma once

#include <optional>

#include "formats/attributes.hpp"
#include "formats/hdf5/library.hpp"

namespace nxa::hdf5 {

/// Nothing if there is no such attribute, or it holds neither numbers nor text.
[[nodiscard]] std::optional<Attribute::Value> read_attribute(hid_t object, const char* name);

/// The attribute's one string; "" if it has none.
[[nodiscard]] std::string text_attribute(hid_t object, const char* name);

/// Whose habits a file follows.
enum class Flavour {
  plain,   ///< h5py's: text has variable length.
  netcdf,  ///< Text has fixed length, and numbers are a list, even if there is one.
};

/// Those of numbers or text, in name order, without NetCDF's and the dimension scales' bookkeeping.
[[nodiscard]] Attributes read_attributes(hid_t object, Flavour flavour);

void write_attributes(hid_t object, const Attributes& attributes, Flavour flavour);

/// A C-contiguous array's elements as they lie in a Block, and so in a file.
[[nodiscard]] std::vector<std::byte> stored_bytes(const Array& array);

}  // namespace nxa::hdf5
