// NumPy's strings for an element's type, such as '<f4', which npy files and Zarr 2 both use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/lexicon.hpp"
#include "nxa/dtype.hpp"
#include "nxa/message.hpp"

namespace nxa {

struct NumpyType {
  std::optional<Dtype> dtype;  ///< Nothing if nxa does not read it.
  bool big_endian = false;
  std::int64_t bytes = 0;
  Message reason;            ///< Without a dtype, as in Unsupported.
  bool numeric = true;       ///< Likewise.
  bool pickled = false;      ///< Whether the elements are Python objects.
  std::optional<Text> text;  ///< For strings, whose dtype is then int64.
};

/// `void_dtype` is the type of plain bytes of its width. Throws Error if the string is unknown.
[[nodiscard]] NumpyType parse_numpy_type(std::string_view descr, std::optional<Dtype> void_dtype);

/// The string under which NumPy, with ml_dtypes where it needs that, loads `dtype` best.
[[nodiscard]] std::string descr_of(Dtype dtype);

/// Throws Error if the product is too large for any file.
[[nodiscard]] std::int64_t total_bytes(std::int64_t count, std::int64_t bytes);

}  // namespace nxa
