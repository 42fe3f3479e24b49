// Copying arrays, within a device and between devices. Every copy keeps its bits exactly.
// Each function throws Refused, before it writes anything, if an array cannot be claimed.
#pragma once

#include <optional>

#include "nxa/array.hpp"
#include "nxa/device.hpp"

namespace nxa {

/// A fresh C-contiguous array on the same device.
[[nodiscard]] Array copy(const Array& array);

/// Stores `source` in `destination`, whatever their layouts and devices, and changes no other bit
/// of its buffer. Runs that both layouts share cross a bus whole where they are long; otherwise the
/// elements cross once, together.
///
/// Throws Refused unless `destination` has the same dtype and shape, is writable and distinct, and
/// its span does not meet that of `source`; one of a sub-byte dtype must also be addressable.
void transfer(const Array& source, const Array& destination);

/// A copy on `device` that is the same view, so that a transpose, a broadcast or overlapping
/// windows cost one plain copy. If the array's span has no more bytes than its elements, an axis of
/// stride 0 counted once, the span is copied and the strides stay. Otherwise the other axes are
/// packed densely by decreasing |stride|, ties in axis order, and each stride keeps its sign.
[[nodiscard]] Array to_device(const Array& array, Device device);

/// The same memory seen from `device`, or nothing if that device cannot map it. Only the host's
/// memory can be lent, and the host can still address it.
[[nodiscard]] std::optional<Array> borrow(const Array& array, Device device);

}  // namespace nxa
