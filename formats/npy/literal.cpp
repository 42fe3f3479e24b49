#include "formats/npy/literal.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::npy {
namespace {

using Type = Literal::Type;

constexpr std::string_view spaces = " \t\r\n\f";

class Parser {
 public:
  Parser(std::string_view text, bool latin1) : size_(text.size()), rest_(text), latin1_(latin1) {}

  ParsedLiteral parse() {
    ParsedLiteral result{value(0)};
    if (take("#")) {
      skip_spaces();
      result.comment = rest_.substr(0, rest_.find_last_not_of(spaces) + 1);
    } else if (!rest_.empty()) {
      expected("its end");
    }
    return result;
  }

 private:
  Literal value(int depth) {
    if (depth > max_nesting) fail("the header nests deeper than the limit of {}", max_nesting);
    if (take("{")) return sequence(Type::dict, "}", depth);
    if (take("[")) return sequence(Type::list, "]", depth);
    if (take("(")) return sequence(Type::tuple, ")", depth);
    if (take("True")) return {.type = Type::boolean, .number = 1};
    if (take("False")) return {.type = Type::boolean, .number = 0};
    if (take("None")) return {};
    for (const std::string_view opening : {"'", "\"", "u'", "u\""}) {
      if (take(opening)) return string(opening.back());
    }
    return integer();
  }

  Literal sequence(Type type, std::string_view closing, int depth) {
    Literal result{type};
    while (!take(closing)) {
      result.items.push_back(value(depth + 1));
      if (type == Type::dict) {
        if (!take(":")) expected("':'");
        result.items.push_back(value(depth + 1));
      }
      if (take(",")) continue;
      if (!take(closing)) expected(fmt::format("',' or '{}'", closing));
      // Without a comma, parentheses make no tuple.
      if (type == Type::tuple && result.items.size() == 1) return std::move(result.items[0]);
      break;
    }
    return result;
  }

  Literal integer() {
    Literal result{Type::integer};
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), result.number);
    if (error == std::errc::result_out_of_range) expected("a number below 2^63");
    if (error != std::errc()) expected("a value");
    rest_.remove_prefix(end - rest_.begin());
    take("L");  // Python 2
    return result;
  }

  Literal string(char quote) {
    Literal result{Type::string};
    for (char c = next_in_string(); c != quote; c = next_in_string()) {
      if (c == '\\') {
        append_utf8(result.text, escape());
      } else if (latin1_) {
        append_utf8(result.text, static_cast<unsigned char>(c));
      } else {
        result.text += c;
      }
    }
    return result;
  }

  char next_in_string() {
    if (rest_.empty()) expected("a closing quote");
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  /// Those that Python's repr() writes.
  std::uint32_t escape() {
    switch (const char c = next_in_string()) {
      case 'n': return '\n';
      case 'r': return '\r';
      case 't': return '\t';
      case 'x': return hexadecimal(2);
      case 'u': return hexadecimal(4);
      case 'U': return hexadecimal(8);
      case '\\':
      case '\'':
      case '"': return c;
      default: expected("a known escape");
    }
  }

  std::uint32_t hexadecimal(std::size_t count) {
    const std::string_view digits = rest_.substr(0, count);
    std::uint32_t code = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code, 16).ptr;
    if (digits.size() < count || end != digits.end() || code > 0x10ffff) {
      expected("a character's code");
    }
    rest_.remove_prefix(count);
    return code;
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(spaces), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void expected(std::string_view what) const {
    fail_damaged("the header is damaged: expected {} at its character {}", what,
                 size_ - rest_.size() + 1);
  }

  std::size_t size_;
  std::string_view rest_;
  bool latin1_;
};

}  // namespace

ParsedLiteral parse_literal(std::string_view text, bool latin1) {
  return Parser(text, latin1).parse();
}

}  // namespace nxa::npy
