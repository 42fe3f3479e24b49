#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "nxa/message.hpp"

namespace nxa {

/// Every failure that nxa reports. The message names the cause and, where it can, what would work.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  explicit Error(const Message& message)
      : std::runtime_error(message.text()), message_(std::make_shared<Message>(message)) {}

  /// The words of what(), in which the settings that would help are data.
  [[nodiscard]] Message message() const { return message_ ? *message_ : Message(what()); }

 private:
  std::shared_ptr<const Message> message_;
};

/// A file's bytes are not what their writer left: a checksum fails, a structure does not parse, or
/// the file is cut off.
class Damage : public Error {
 public:
  using Error::Error;
};

/// Why a kernel would not start.
enum class Refusal {
  wrong_dtype,        ///< An operand is not of a dtype that the kernel takes.
  dead_buffer,        ///< An operand was consumed; the message gives the reason.
  off_host,           ///< The host was asked to touch memory that it cannot address.
  held_exclusive,     ///< Someone else holds an operand exclusively.
  read_only,          ///< A written operand is read-only.
  repeated_elements,  ///< A written operand reaches an element twice.
  overlapping,        ///< A written operand's span shares bytes with another operand's.
  shape_mismatch,     ///< The number or shapes of the operands do not fit.
};

/// Thrown before anything is written. The message names the operation, the cause, and each
/// operand's dtype and shape.
class Refused : public Error {
 public:
  Refused(Refusal cause, const std::string& message) : Error(message), cause_(cause) {}

  [[nodiscard]] Refusal cause() const noexcept { return cause_; }

 private:
  Refusal cause_;
};

}  // namespace nxa
