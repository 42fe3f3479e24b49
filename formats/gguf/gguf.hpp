#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// The models of llama.cpp, which are only read. Quantised tensors decode to float32, and the
/// metadata is the root group's attributes. The first file of a split model stands for all.
extern const Format gguf_format;

}  // namespace nxa
