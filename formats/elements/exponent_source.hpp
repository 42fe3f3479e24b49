#pragma once

#include <memory>

#include "engine/source.hpp"

namespace nxa {

/// The powers of two that the bytes of E8M0, a type of scales, stand for, as float32.
[[nodiscard]] std::shared_ptr<FlatSource> exponent_source(std::shared_ptr<FlatSource> bytes);

}  // namespace nxa
