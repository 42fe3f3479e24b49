// Taking blocks across a device's bus. Each goes in one copy, which
// overlaps the reading and computing of other tasks. All return when the copy is done.
#pragma once

#include "engine/workspace.hpp"

namespace nxa {

/// The elements of `block`, which lies on `from`, on the workspace's site: the block itself if that
/// is the same, and else the same view by the span-or-pack rule.
[[nodiscard]] ConstBlock bring(Workspace& space, const ConstBlock& block, Device from);

/// Stores them in `to`, on the workspace's site. The device does any reordering.
void bring_into(Workspace& space, const ConstBlock& block, Device from, const Block& to);

}  // namespace nxa
