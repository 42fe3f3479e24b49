#pragma once

#include "formats/format/losses.hpp"
#include "nxa/group.hpp"

namespace nxa {

/// The `attributes` of the subgroup `name`, without the OME metadata if that no longer fits the
/// arrays of `group`, which were read as `input`. `losses` is told of that.
[[nodiscard]] Attributes without_false_metadata(Attributes attributes, const std::string& name,
                                                const Group& group, const Contents& input,
                                                Losses& losses);

/// An AnnData record array is read as a group of its members, and only a copy as it is stored stays
/// what its `attributes` say. This makes the group `name` a dict instead, and tells `losses`.
void demote_record_array(Attributes& attributes, const std::string& name, Losses& losses);

}  // namespace nxa
