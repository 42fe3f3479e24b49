#pragma once

#include <cstdint>

#include "nxa/dims.hpp"

namespace nxa {

/// How the elements of a raw file lie, which it cannot tell itself.
struct RawLayout {
  Dims shape = {-1};  ///< One extent may be -1, for as many as the file holds.
  std::int64_t skip = 0;
  bool big_endian = false;
  bool fortran_order = false;
};

}  // namespace nxa
