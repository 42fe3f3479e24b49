#pragma once

#include <memory>
#include <string>

#include "engine/graph.hpp"
#include "engine/source.hpp"

namespace nxa {

/// The elements of `node`. Each read is an evaluation of its own, on the calling thread, so none of
/// the node's sources may be a stream. `name` is for messages.
[[nodiscard]] std::shared_ptr<Source> computed_source(NodePtr node, std::string name);

}  // namespace nxa
