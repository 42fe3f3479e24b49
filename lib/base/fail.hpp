// Throwing errors with composed messages.
#pragma once

#include <string_view>
#include <utility>

#include "base/message.hpp"
#include "nxa/error.hpp"

namespace nxa {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(compose(message, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail_damaged(fmt::format_string<Args...> message, Args&&... args) {
  throw Damage(compose(message, std::forward<Args>(args)...));
}

/// Throws the Error that is being handled again, as "PLACE: MESSAGE". Damage stays Damage.
[[noreturn]] inline void rethrow_in(std::string_view place) {
  try {
    throw;
  } catch (const Damage& damage) {
    fail_damaged("{}: {}", place, damage.message());
  } catch (const Error& error) {
    fail("{}: {}", place, error.message());
  }
}

}  // namespace nxa
