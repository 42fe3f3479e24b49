#pragma once

#include <memory>

#include "engine/source.hpp"
#include "formats/storage/input_versions.hpp"

namespace nxa {

/// `source`, whose finish() also throws Error if a file of its input has changed. It keeps open
/// those that are open now.
[[nodiscard]] std::shared_ptr<Source> checked_source(std::shared_ptr<Source> source,
                                                     std::shared_ptr<const InputVersions> versions);

}  // namespace nxa
