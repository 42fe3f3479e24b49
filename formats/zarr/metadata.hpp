// What a store says of its groups and arrays.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "formats/elements/fill.hpp"
#include "formats/format/format.hpp"
#include "formats/zarr/codecs.hpp"
#include "formats/zarr/keys.hpp"

namespace nxa::zarr {

/// How a chunk's index in the grid becomes its key.
struct ChunkKeys {
  bool prefixed = true;  ///< "c/0/1", or "0/1".
  char separator = '/';

  [[nodiscard]] std::string key(const std::string& array, const Dims& index) const;
};

struct ArrayNode {
  ArrayInfo info;  ///< With the chunks that are decoded whole, and without its stored bytes.
  Codecs codecs;
  ChunkKeys keys;
  Fill fill;
  bool masks_fill = false;  ///< Whether its `_FillValue` is the fill value, as xarray means it.
};

using Node = std::variant<GroupInfo, ArrayNode, Unsupported>;

/// Nothing if the folder `name` has no metadata. `void_dtype` is as in ReadOptions, and `versions`
/// as for read_json().
[[nodiscard]] std::optional<Node> read_node(const Store& store, const std::string& name,
                                            std::optional<Dtype> void_dtype,
                                            InputVersions* versions = nullptr);

}  // namespace nxa::zarr
