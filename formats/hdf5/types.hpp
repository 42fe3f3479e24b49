// HDF5's datatypes and nxa's dtypes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/hdf5/library.hpp"
#include "formats/hdf5/strings.hpp"

namespace nxa::hdf5 {

/// The datatype that stores `dtype` with the bytes that it has in a Block.
[[nodiscard]] Id type_of(Dtype dtype);

/// A datatype that holds one number.
struct Number {
  Dtype dtype{};
  bool big_endian = false;

  /// Whether only the library can turn the stored bits into the dtype's, as for 12-bit integers.
  bool converted = false;

  /// Turns `count` elements, as they are stored or converted, into those of a Block.
  void normalize(std::byte* data, std::int64_t count) const;
};

/// The numbers that each element of a dataset holds under one name: the element itself, or a member
/// of a compound, with the extents of the array datatypes around it.
struct Field {
  std::string name;  ///< "", or the members' names joined by '/'.
  Number number;
  Dims extents;

  /// What H5Dread takes to give this field alone, densely.
  Id memory_type;

  /// Where the numbers lie in a stored element, in bytes.
  std::int64_t offset = 0;
  Dims strides;

  /// For text, whose number is a converted int64.
  std::optional<StringType> strings;

  /// Set, with the name alone, if the field cannot be read.
  std::optional<Obstacle> obstacle;

  /// What its numbers take for each element of the dataset, once they are dense.
  [[nodiscard]] std::int64_t bytes() const;

  /// The same as the library gives them.
  [[nodiscard]] std::int64_t memory_bytes() const;
};

/// One field for a datatype that is not a compound, else one for each innermost member.
/// Opaque elements of the width of `opaque_dtype` are read as that.
[[nodiscard]] std::vector<Field> fields_of(const Id& type, std::optional<Dtype> opaque_dtype);

/// Whether the size and offsets that the library gives for `type` are those in the file. They are
/// not if it holds anything of variable length, or references.
[[nodiscard]] bool has_stored_layout(hid_t type);

/// The bytes of an element of `type` in `file`. Nothing if it holds references, whose size there
/// depends on the library's release.
[[nodiscard]] std::optional<std::int64_t> stored_size(hid_t type, hid_t file);

}  // namespace nxa::hdf5
