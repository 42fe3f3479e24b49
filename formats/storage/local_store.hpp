#pragma once

#include "formats/storage/store.hpp"

namespace nxa {

/// As open_store(), for a path.
[[nodiscard]] std::shared_ptr<const Store> open_local_store(const std::string& folder,
                                                            std::string name, bool allow_external);

}  // namespace nxa
