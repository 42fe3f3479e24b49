// What stands before a GGUF file's data: its metadata, and the list of its tensors.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/gguf/tensor_type.hpp"
#include "formats/storage/input_file.hpp"
#include "nxa/attribute.hpp"

namespace nxa::gguf {

inline constexpr std::string_view magic = "GGUF";

struct Tensor {
  std::string name;  ///< As stored.
  Dims shape;        ///< Outermost axis first.
  std::uint32_t code = 0;
  const TensorType* type = nullptr;  ///< Null if the code is unknown.
  std::int64_t offset = 0;           ///< In the file.
  std::int64_t bytes = 0;            ///< 0 without a type.
};

struct Header {
  bool big_endian = false;

  /// Long lists, such as a tokenizer's, are Shelved: they stay in the file, which they keep open.
  /// A key that comes again is "KEY#2", unless it has the same value.
  Attributes metadata;

  std::vector<Tensor> tensors;

  /// Nothing unless the key holds one integer.
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view key) const;
};

/// Throws Damage unless the file holds all the tensors' bytes. It is not a stream.
[[nodiscard]] Header read_header(const std::shared_ptr<InputFile>& file);

}  // namespace nxa::gguf
