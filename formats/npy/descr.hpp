// NumPy's descriptions of a dtype: '<f4', or a list of members.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/elements/numpy_type.hpp"
#include "formats/npy/literal.hpp"
#include "nxa/dims.hpp"
#include "nxa/dtype.hpp"

namespace nxa::npy {

inline constexpr std::size_t max_name_bytes = 1024;

/// A leaf of a dtype. One that is not structured has one, named "".
struct Member {
  std::string name;            ///< "position/x"
  std::optional<Dtype> dtype;  ///< Nothing if nxa does not read it.
  bool big_endian = false;
  Message reason;       ///< Without a dtype, as in Unsupported.
  bool numeric = true;  ///< Likewise.
  std::optional<Text> text;

  std::int64_t offset = 0;  ///< In bytes, within a record.
  Dims shape;               ///< Of the subarrays that it lies in, outermost first.
  Dims byte_strides;
};

struct Record {
  std::vector<Member> members;
  std::int64_t bytes = 0;

  /// Whether it holds Python objects, which makes all the data one pickle of unknown length.
  bool pickled = false;
};

/// `void_dtype` is the type of plain bytes of its width. Throws Error if `descr` is malformed.
[[nodiscard]] Record parse_descr(const Literal& descr, std::optional<Dtype> void_dtype);

/// Throws Error unless `shape` is a tuple of extents within a layout's limits.
[[nodiscard]] Dims parse_shape(const Literal& shape);

}  // namespace nxa::npy
