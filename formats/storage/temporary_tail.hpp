#pragma once

#include <cstdint>

#include "base/file.hpp"

namespace nxa {

/// What is written after the first `length` bytes of a file. Unless it is kept, it is cut off again
/// by the destructor, or by cut_temporary_tail().
class TemporaryTail {
 public:
  /// Cuts off what lies there now. `file` must outlive this.
  TemporaryTail(const File& file, std::int64_t length);
  TemporaryTail(const TemporaryTail&) = delete;
  TemporaryTail& operator=(const TemporaryTail&) = delete;
  ~TemporaryTail();

  /// Comes before anything that relies on the tail is written.
  void keep();

 private:
  friend void cut_temporary_tail() noexcept;

  int descriptor_;
  std::int64_t length_;
  bool is_kept_ = false;
};

/// Cuts off the latest TemporaryTail. For the handler of a signal that ends the process.
void cut_temporary_tail() noexcept;

}  // namespace nxa
