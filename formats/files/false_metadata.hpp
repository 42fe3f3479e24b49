#pragma once

#include "formats/format/losses.hpp"
#include "nxa/group.hpp"

namespace nxa {

/// The `attributes` of the subgroup `name`, without the OME metadata if that no longer fits the
/// arrays of `group`, which were read as `input`. `losses` is told of that.
[[nodiscard]] Attributes without_false_metadata(Attributes attributes, const std::string& name,
                                                const Group& group, const Contents& input,
                                                Losses& losses);

}  // namespace nxa
