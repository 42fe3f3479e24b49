// Casts in a kernel. They work on the bits, so that every device gives the host's.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "device/driver.hpp"
#include "kernels/block.hpp"

namespace nxa::device {

/// What the texts below call. It also has `Number decode(code, format)`.
extern const std::string_view cast_functions;

/// The number by which those functions know a dtype.
[[nodiscard]] int format_of(Dtype dtype);

/// Statements that set `r` to the cast of `a`, and declare `lost`: whether that lost range.
[[nodiscard]] std::string cast_text(const Properties& device, Dtype from, Dtype to,
                                    Overflow overflow);

/// A cast by itself, for which one kernel serves all dtypes. If range is lost, it sets the int64 at
/// `report`, unless that is null.
void cast_block(Driver& driver, const ConstBlock& from, const Block& to, Overflow overflow,
                std::byte* report);

}  // namespace nxa::device
