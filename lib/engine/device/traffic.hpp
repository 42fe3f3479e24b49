#pragma once

#include <cstdint>

#include "engine/run/pass.hpp"

namespace nxa {

/// What crosses between the host and devices, in either direction.
struct Crossings {
  std::int64_t bytes = 0;
  std::int64_t copies = 0;
};

/// An estimate from one typical tile, which leaves out the few bytes that report lost range.
[[nodiscard]] Crossings crossings_of(const Pass& pass);

}  // namespace nxa
