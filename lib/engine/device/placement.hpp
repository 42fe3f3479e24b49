// The nodes by which values come to lie on a device.
#pragma once

#include "engine/node.hpp"

namespace nxa {

namespace graph {

/// The same elements on `device`, where the nodes above then run. The operand itself if it is
/// there already.
[[nodiscard]] NodePtr to(const NodePtr& operand, Device device);

}  // namespace graph

/// Reads an array where it lies, on a device.
[[nodiscard]] NodePtr load_from_device(const Array& array);

/// Whether the node is one value in the host's memory, which a kernel takes as an argument.
[[nodiscard]] bool is_host_constant(const Node& node);

}  // namespace nxa
