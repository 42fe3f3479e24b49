// Places in a pipeline's text, and errors that point at one.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "base/fail.hpp"

namespace nxa::pipeline {

/// The bytes from `begin` up to, but without, `end`.
struct Place {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] Place through(Place last) const { return {begin, last.end}; }
  [[nodiscard]] std::string_view in(std::string_view text) const {
    return text.substr(begin, end - begin);
  }
};

/// Thrown while parsing, and turned into fail_showing's Error by whoever has the text.
class PlacedError : public Error {
 public:
  PlacedError(Place place, const Message& message) : Error(message), place_(place) {}

  [[nodiscard]] Place place() const { return place_; }

 private:
  Place place_;
};

template <class... Args>
[[noreturn]] void fail_at(Place place, fmt::format_string<Args...> message, Args&&... args) {
  throw PlacedError(place, compose(message, std::forward<Args>(args)...));
}

/// What `action` gives. An Error that it throws is laid at `place`.
template <class Action>
auto at_place(Place place, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    throw PlacedError(place, error.message());
  }
}

/// Throws an Error of these lines: `message`; the line of `text` that holds `place`, or a part of
/// it if it is long; carets; and `note`, if there is one. Control characters are escaped.
[[noreturn]] void fail_showing(std::string_view text, Place place, const Message& message,
                               std::string_view note = "");

}  // namespace nxa::pipeline
