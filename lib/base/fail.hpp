// Throwing Error with a formatted message, in which a Dtype and Dims print as users write them.
#pragma once

#include <fmt/format.h>

#include <utility>

#include "nxa/dims.hpp"
#include "nxa/dtype.hpp"
#include "nxa/error.hpp"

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

namespace nxa {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace nxa
