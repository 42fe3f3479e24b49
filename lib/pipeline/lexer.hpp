#pragma once

#include <string_view>
#include <vector>

#include "ops/literal.hpp"
#include "pipeline/place.hpp"

namespace nxa::pipeline {

struct Token {
  /// The operators that are spelled with letters are symbols, and `pi` and `true` are numbers.
  enum class Type { number, string, name, member, none, symbol, end };

  Type type{};
  std::string_view text;  ///< Of a string: without its quotes. Of a member: also its point.
  Place place;
  ops::Number number;

  [[nodiscard]] bool is(std::string_view symbol) const {
    return type == Type::symbol && text == symbol;
  }
};

/// The tokens, which point into `text`; the last is Type::end. Throws PlacedError.
[[nodiscard]] std::vector<Token> tokenize(std::string_view text);

/// Whether `text` is letters, digits and underscores, and starts with no digit.
[[nodiscard]] bool is_identifier(std::string_view text);

}  // namespace nxa::pipeline
