#pragma once

#include <memory>

#include "engine/source.hpp"
#include "formats/zarr/metadata.hpp"

namespace nxa::zarr {

/// Of a shard, it reads only the index and the inner chunks that are asked for.
[[nodiscard]] std::shared_ptr<Source> open_source(std::shared_ptr<const Store> store,
                                                  ArrayNode array);

}  // namespace nxa::zarr
