// The floats of 16 bits or fewer, to and from float32.
#pragma once

#include "kernels/cast_loops.hpp"

namespace nxa {

/// The loop from a small float to float32, for the current SIMD target.
[[nodiscard]] CastLoop small_float_decoder(Dtype from);

/// The loop back, which rounds to nearest. With `saturate`, only an infinity gives infinity.
[[nodiscard]] CastLoop small_float_encoder(Dtype to, bool saturate);

}  // namespace nxa
