// What stands before a safetensors file's data: its length, then JSON.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/storage/input_file.hpp"
#include "nxa/dims.hpp"
#include "nxa/dtype.hpp"

namespace nxa::safetensors {

inline constexpr std::string_view metadata_key = "__metadata__";

using Metadata = std::map<std::string, std::string>;

struct Tensor {
  std::string name;  ///< As stored.
  std::string type;  ///< "F32"
  Dims shape;
  std::int64_t offset = 0;  ///< From the start of the data.
  std::int64_t bytes = 0;

  /// int4, uint4 or bit, which the format lacks: the elements are stored as I8, U8 or BOOL, and the
  /// metadata notes their dtype.
  std::optional<Dtype> narrow;
};

struct Header {
  std::vector<Tensor> tensors;  ///< In the order of their data.
  Metadata metadata;            ///< Without the notes of dtypes.
  std::int64_t data_offset = 0;
};

/// Nothing for a type that nxa does not have.
[[nodiscard]] std::optional<Dtype> dtype_of(std::string_view type);

/// 0 for a type that the format did not have when this was written.
[[nodiscard]] int bits_of_type(std::string_view type);

/// All but its offset. Throws Error, with a cast that would do, if the format cannot hold it.
[[nodiscard]] Tensor make_tensor(const std::string& name, Dtype dtype, const Dims& shape);

/// Whether the file starts like a header. Consumes nothing.
[[nodiscard]] bool has_header(InputFile& file);

/// Throws Damage unless the tensors tile the rest of the file exactly. `file` is not a stream.
[[nodiscard]] Header read_header(InputFile& file);

/// The bytes before the data, whose start they align. Throws Error past the format's limit.
[[nodiscard]] std::string header_bytes(const std::vector<Tensor>& tensors, Metadata metadata);

}  // namespace nxa::safetensors
