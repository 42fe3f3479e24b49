// Python's arithmetic, elementwise on lists. Integers are exact, up to 2^127.
#pragma once

#include <string_view>

#include "ops/literal.hpp"

namespace nxa::pipeline {

/// `symbol` is "-", "+" or "not". Throws Error where Python raises, and past the limit.
[[nodiscard]] ops::Literal fold(std::string_view symbol, ops::Literal a);

/// `symbol` is any infix operator but "@". Lists broadcast.
[[nodiscard]] ops::Literal fold(std::string_view symbol, const ops::Literal& a,
                                const ops::Literal& b);

}  // namespace nxa::pipeline
