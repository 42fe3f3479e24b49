// Checking the arguments that many operations share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "nxa/dtype.hpp"

namespace nxa::ops {

/// A failure that is one argument's fault, so that a pipeline can point at it.
class ArgumentError : public Error {
 public:
  /// `param` is its name in the language, in storage that lasts.
  ArgumentError(std::string_view param, const Message& message) : Error(message), param_(param) {}

  [[nodiscard]] std::string_view param() const { return param_; }

 private:
  std::string_view param_;
};

template <class... Args>
[[noreturn]] void fail_in(std::string_view param, fmt::format_string<Args...> message,
                          Args&&... args) {
  throw ArgumentError(param, compose(message, std::forward<Args>(args)...));
}

/// `axes` counted from 0, for an array of `shape` that gains `added` axes.
/// Throws ArgumentError, for `param`, if one is out of range or repeated.
[[nodiscard]] Dims checked_axes(std::string_view operation, const Dims& axes, const Dims& shape,
                                std::string_view param = "axis", int added = 0);

[[nodiscard]] inline int checked_axis(std::string_view operation, std::int64_t axis,
                                      const Dims& shape) {
  return static_cast<int>(checked_axes(operation, {axis}, shape)[0]);
}

/// Throws Error if values of `dtype` have no order.
void require_order(std::string_view operation, Dtype dtype);

/// `values`, of which one may serve all `count` axes of a window.
[[nodiscard]] Dims one_per_axis(std::string_view operation, std::string_view param,
                                const Dims& values, int count);

}  // namespace nxa::ops
