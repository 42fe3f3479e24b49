// The flags that stand for the library's settings.
#pragma once

#include <string>
#include <string_view>

#include "nxa/message.hpp"

namespace nxa::app {

[[nodiscard]] std::string_view flag_spelling(Setting setting);

[[nodiscard]] inline std::string spelled(const Message& message) {
  return message.text(flag_spelling);
}

}  // namespace nxa::app
