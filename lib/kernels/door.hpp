#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nxa/array.hpp"
#include "nxa/error.hpp"

namespace nxa {

class Fence;

/// The way in for every kernel that touches an Array: it claims all the operands or none, and
/// holds them until it is destroyed.
class Door {
 public:
  /// The memory that a kernel can touch.
  enum class Reach { host, any_device };

  /// Waits for earlier device work on the operands. Throws Refused: dead_buffer, held_exclusive or
  /// off_host for any operand; read_only, repeated_elements or overlapping for one that is
  /// `written`.
  Door(std::string_view operation, std::span<const Array> read, std::span<const Array> written = {},
       Reach reach = Reach::host);

  /// The start of the buffer of `read[i]`.
  [[nodiscard]] const std::byte* input(std::size_t i) const { return claims_[i].bytes().data(); }

  /// The start of the buffer of `written[i]`.
  [[nodiscard]] std::byte* output(std::size_t i) const {
    return claims_[read_count_ + i].writable_bytes().data();
  }

  /// Makes later claims on the operands wait for work that a device has not finished yet.
  void leave_running(const std::shared_ptr<Fence>& fence) const;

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
