#pragma once

#include <string>
#include <vector>

#include "formats/storage/store.hpp"

namespace nxa::zarr {

/// The keys of the files below `top` that are neither metadata nor chunks.
[[nodiscard]] std::vector<std::string> side_files(const Store& store, const std::string& top);

}  // namespace nxa::zarr
