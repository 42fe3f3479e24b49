#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// NetCDF's classic formats: CDF-1, CDF-2 with 64-bit offsets, and CDF-5 with 64-bit counts. They
/// are only read. NetCDF's library would add 7 ms and a second HDF5 to every start.
extern const Format netcdf3_format;

}  // namespace nxa
