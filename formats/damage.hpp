// Telling a damaged file from one that is missing, too new, or of a kind that nxa does not read.
#pragma once

#include <string_view>
#include <utility>

#include "base/fail.hpp"

namespace nxa {

/// The bytes are not what their writer left: a checksum fails, a structure does not parse, or the
/// file is cut off. `nxa verify` exits with 1 for this, and with 2 for any other Error.
class Damage : public Error {
 public:
  using Error::Error;
};

template <class... Args>
[[noreturn]] void fail_damaged(fmt::format_string<Args...> message, Args&&... args) {
  throw Damage(fmt::format(message, std::forward<Args>(args)...));
}

/// Throws the Error that is being handled again, as "PLACE: MESSAGE". Damage stays Damage.
[[noreturn]] inline void rethrow_in(std::string_view place) {
  try {
    throw;
  } catch (const Damage& damage) {
    fail_damaged("{}: {}", place, damage.what());
  } catch (const Error& error) {
    fail("{}: {}", place, error.what());
  }
}

}  // namespace nxa
