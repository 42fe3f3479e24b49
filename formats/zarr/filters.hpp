// numcodecs' filters that turn numbers into others: delta, fixedscaleoffset, quantize and astype.
// These errors do not name the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "attributes/json_value.hpp"
#include "formats/codecs/chunk_bytes.hpp"
#include "formats/zarr/elements.hpp"

namespace nxa::zarr {

/// Gives the bits that numcodecs does, by rounding in the dtypes that NumPy computes in.
class NumberFilter {
 public:
  /// Nothing if `name` is none of the four. `given` is what it is applied to on writing. Throws
  /// Unreadable for dtypes that it cannot compute in.
  [[nodiscard]] static std::optional<NumberFilter> named(const std::string& name,
                                                         const JsonValue& settings,
                                                         const ElementType& given);

  [[nodiscard]] const ElementType& encoded() const { return encoded_; }
  [[nodiscard]] bool depends_on_order() const { return step_ == Step::add_up; }

  /// In version 3 the byte order is not a filter's matter, but that of the codec after it.
  void set_stored_order(bool big_endian);

  /// What `decoded_bytes` become.
  [[nodiscard]] std::int64_t encoded_bytes(std::int64_t decoded_bytes) const;

  /// Throws Damage.
  void decode(ChunkBytes& chunk, std::int64_t most_bytes) const;

 private:
  enum class Step { none, add_up, scale };

  NumberFilter() = default;

  ElementType encoded_;
  Step step_ = Step::none;
  Dtype computed_{};  // What the step works on.
  ElementType decoded_;
  double scale_ = 1;
  double offset_ = 0;
};

}  // namespace nxa::zarr
