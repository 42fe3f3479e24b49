#pragma once

#include <span>

#include "nxa/dims.hpp"

namespace nxa {

/// nxa::coalesce on bare strides, in place: each of `strides` belongs to `shape`.
void coalesce(Dims& shape, std::span<Dims> strides);

}  // namespace nxa
