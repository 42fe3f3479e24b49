// Copies between any two layouts of one shape, on a device or across its bus. The elements are of
// a dtype that takes whole bytes; the destination is distinct, and does not overlap the source.
#pragma once

#include "device/driver.hpp"
#include "nxa/dtype.hpp"
#include "nxa/layout.hpp"

namespace nxa::device {

/// Elements in the host's memory or a device's.
template <class Address>
struct Region {
  Address origin;  ///< Position 0.
  Layout layout;
};

/// Gives the common queue a plain copy if the layouts share one run, and else one launch.
void copy_elements(Driver& driver, Dtype dtype, const Region<Pointer>& from,
                   const Region<Pointer>& to);

/// These two return when the copy is done. The runs that both layouts share cross one by one if
/// they are long. Otherwise the source crosses once, by the span-or-pack rule, and is spread.
void upload(Driver& driver, Dtype dtype, const Region<const std::byte*>& from,
            const Region<Pointer>& to, int threads);
void download(Driver& driver, Dtype dtype, const Region<Pointer>& from,
              const Region<std::byte*>& to, int threads);

}  // namespace nxa::device
