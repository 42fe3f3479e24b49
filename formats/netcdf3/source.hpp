#pragma once

#include <memory>

#include "engine/source.hpp"
#include "formats/format/contents.hpp"
#include "formats/netcdf3/placement.hpp"

namespace nxa::netcdf3 {

/// Reads the variable that `info` describes. `file` is no stream.
[[nodiscard]] std::shared_ptr<Source> open_source(const std::shared_ptr<InputFile>& file,
                                                  const VariableEntry& variable,
                                                  const Records& records, const ArrayInfo& info);

}  // namespace nxa::netcdf3
