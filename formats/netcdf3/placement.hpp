// Where a classic NetCDF file's variables lie. Each without an unlimited dimension is one run of
// bytes. The others take turns: a record holds one slab of each.
#pragma once

#include <cstdint>

#include "formats/netcdf3/header.hpp"

namespace nxa::netcdf3 {

struct Records {
  std::int64_t begin = 0;
  std::int64_t count = 0;
  std::int64_t bytes = 0;  ///< Of each.
};

/// Throws Damage, without the file's name, if variables overlap or reach past `file_bytes`.
[[nodiscard]] Records place_variables(const Header& header, std::int64_t file_bytes);

}  // namespace nxa::netcdf3
