#pragma once

#include <memory>

#include "engine/source.hpp"
#include "formats/storage/input_versions.hpp"

namespace nxa {

/// `source`, whose finish() also throws Error if one of `files` has changed.
[[nodiscard]] std::shared_ptr<Source> checked_source(std::shared_ptr<Source> source,
                                                     InputVersions::Part files);

}  // namespace nxa
