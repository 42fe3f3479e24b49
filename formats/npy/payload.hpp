#pragma once

#include <string>

#include "formats/elements/strings.hpp"
#include "formats/format/outline.hpp"

namespace nxa::npy {

/// An array as it is written: a header, and then elements without gaps.
struct Payload {
  std::string header;
  Dtype dtype{};
  Dims shape;
  FillSink fill;
};

/// Text is read here, since the header tells its longest string. It is written as 'U', or as 'S' if
/// it is bytes or not UTF-8.
[[nodiscard]] Payload payload_of(const ArraySpec& spec, const FillSink& fill);

}  // namespace nxa::npy
