#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/source.hpp"
#include "formats/hdf5/filters.hpp"
#include "formats/hdf5/object.hpp"
#include "formats/hdf5/outside.hpp"
#include "formats/hdf5/types.hpp"

namespace nxa::hdf5 {

/// What a dataset's metadata says.
struct Dataset {
  /// Throws Obstacle if none of it can be read.
  Dataset(Object opened, std::optional<Dtype> opaque_dtype);

  /// Throws Obstacle unless `field`, one of its own, can be read.
  void require_readable(const Field& field) const;

  /// Whether the field's numbers can be picked from the stored bytes, without the library.
  [[nodiscard]] bool is_direct(const Field& field) const;

  Object object;
  OutsideData outside;
  Id properties;
  Id type;
  Dims shape;
  Dims chunk;  ///< Empty unless it is stored in chunks.
  Filters filters;
  std::vector<Field> fields;
  bool stands_for_zeros = false;  ///< Whether what it stores, if anything, is not its elements.
};

/// `outer`, then the field's own extents.
[[nodiscard]] Dims with_extents(Dims outer, const Field& field);

/// The source of a readable field. `name` is for messages. Where `shape` exceeds the dataset's, the
/// elements are the fill value.
[[nodiscard]] std::shared_ptr<Source> field_source(const Dataset& dataset, const Field& field,
                                                   const Dims& shape, const std::string& name);

}  // namespace nxa::hdf5
