#pragma once

#include <optional>

#include "nxa/error.hpp"

namespace nxa::test {

/// The cause with which `action` is refused, if it is.
template <class Action>
std::optional<Refusal> refusal_of(Action action) {
  try {
    action();
  } catch (const Refused& refused) {
    return refused.cause();
  }
  return std::nullopt;
}

}  // namespace nxa::test

#define CHECK_REFUSED(expression, cause) \
  CHECK(::nxa::test::refusal_of([&] { (void)(expression); }) == ::nxa::Refusal::cause)
