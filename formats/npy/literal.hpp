// The part of Python's syntax that npy headers use.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nxa::npy {

inline constexpr int max_nesting = 64;

struct Literal {
  enum class Type { string, integer, boolean, none, tuple, list, dict };

  Type type = Type::none;
  std::string text;            ///< Of a string, in UTF-8.
  std::int64_t number = 0;     ///< Of an integer or a boolean.
  std::vector<Literal> items;  ///< A dict's keys and values alternate.
};

struct ParsedLiteral {
  Literal value;
  std::string comment;  ///< What follows a '#' after the value, without the spaces around it.
};

/// `text` is in Latin-1, or else in UTF-8. Throws Error, naming the place, if it is not one
/// literal.
[[nodiscard]] ParsedLiteral parse_literal(std::string_view text, bool latin1);

}  // namespace nxa::npy
