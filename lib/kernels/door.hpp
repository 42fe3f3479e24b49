#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nxa/array.hpp"
#include "nxa/error.hpp"

namespace nxa {

/// The way in for every kernel that touches an Array: it claims all the operands or none, and
/// holds them until it is destroyed.
class Door {
 public:
  /// Throws Refused: dead_buffer or held_exclusive for any operand; read_only, repeated_elements
  /// or overlapping for one that is `written`.
  Door(std::string_view operation, std::span<const Array> read,
       std::span<const Array> written = {});

  /// The start of the buffer of `read[i]`.
  [[nodiscard]] const std::byte* input(std::size_t i) const { return claims_[i].bytes().data(); }

  /// The start of the buffer of `written[i]`.
  [[nodiscard]] std::byte* output(std::size_t i) const {
    return claims_[read_count_ + i].writable_bytes().data();
  }

  /// Throws Refused, with the operation and each operand's dtype and shape around `why`.
  [[noreturn]] void refuse(Refusal cause, std::string_view why) const;

 private:
  void check_written(std::size_t operand) const;

  std::string operation_;
  std::vector<Array> operands_;
  std::size_t read_count_;
  std::vector<Claim> claims_;
};

}  // namespace nxa
