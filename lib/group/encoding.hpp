// From values to the numbers and attributes that a file stores for them.
#pragma once

#include "nxa/variable.hpp"

namespace nxa {

struct EncodingTerms {
  bool has_default_fill = false;   ///< Whether the file is read by NetCDF's rule.
  bool has_netcdf_dtypes = false;  ///< Whether it has only those.
  bool is_as_read = false;  ///< Whether its attributes stay as they are, even if of another dtype.
};

/// For a file with attributes: packed as it was read, and with a `_FillValue` for what is missing.
/// Fill, missing and valid-range attributes get the stored dtype. Throws Error if that does not
/// hold the `_FillValue`, or NetCDF has none for its values.
[[nodiscard]] Variable encoded(const Variable& variable, const EncodingTerms& terms);

}  // namespace nxa
