#pragma once

#include <memory>

#include "formats/storage/store.hpp"

namespace nxa::zarr {

/// If the store has consolidated metadata: the store with that copy in place of each node's own
/// files, and whose list() gives a group's nodes. Else null.
[[nodiscard]] std::shared_ptr<const Store> with_copied_metadata(std::shared_ptr<const Store> store);

}  // namespace nxa::zarr
