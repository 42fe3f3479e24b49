// Composing a Message, in which a Dtype and Dims print as users write them.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string_view>

#include "nxa/dims.hpp"
#include "nxa/dtype.hpp"
#include "nxa/message.hpp"
#include "nxa/options.hpp"

namespace nxa {

using Warn = std::function<void(const Message& message)>;

/// Tells the options' on_warning, if there is one.
[[nodiscard]] Warn warn_of(const Options& options);

[[nodiscard]] Message compose_from(fmt::string_view format, fmt::format_args args);

/// As fmt::format, but a Setting stays one, also within a Message among the arguments.
template <class... Args>
[[nodiscard]] Message compose(fmt::format_string<Args...> format, Args&&... args) {
#if FMT_VERSION >= 100000
  return compose_from(format.get(), fmt::make_format_args(args...));
#else
  return compose_from(format, fmt::make_format_args(args...));
#endif
}

/// `message` without `start`, if it starts so.
[[nodiscard]] Message without_start(const Message& message, std::string_view start);

}  // namespace nxa

template <>
struct fmt::formatter<nxa::Dtype> : fmt::formatter<fmt::string_view> {
  auto format(nxa::Dtype dtype, format_context& context) const {
    return formatter<fmt::string_view>::format(nxa::name_of(dtype), context);
  }
};

template <>
struct fmt::formatter<nxa::Dims> : fmt::formatter<fmt::string_view> {
  auto format(const nxa::Dims& dims, format_context& context) const {
    return formatter<fmt::string_view>::format(nxa::to_string(dims), context);
  }
};

template <>
struct fmt::formatter<nxa::Setting> : fmt::formatter<fmt::string_view> {
  static format_context::iterator format(nxa::Setting setting, format_context& context);
};

template <>
struct fmt::formatter<nxa::Message> : fmt::formatter<fmt::string_view> {
  static format_context::iterator format(const nxa::Message& message, format_context& context);
};
