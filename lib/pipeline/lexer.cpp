#include "pipeline/lexer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <numbers>
#include <string>

#include "base/text.hpp"

namespace nxa::pipeline {
namespace {

using Type = Token::Type;
using namespace std::string_view_literals;

/// Each before those that start it.
constexpr std::array symbols{"..."sv, "**"sv, "//"sv, "<<"sv, ">>"sv, "=="sv, "!="sv,
                             "<="sv,  ">="sv, "|"sv,  "="sv,  "<"sv,  ">"sv,  "+"sv,
                             "-"sv,   "*"sv,  "/"sv,  "%"sv,  "@"sv,  "("sv,  ")"sv,
                             "["sv,   "]"sv,  ","sv,  ":"sv,  "{"sv,  "}"sv};

/// What other languages spell differently.
struct Foreign {
  std::string_view symbol;
  std::string_view advice;
};

constexpr std::array foreign_symbols{
    Foreign{"&&", "write 'and'"},
    Foreign{"||", "write 'or'"},
    Foreign{"&", "write 'and' for booleans, or bitand(a, b)"},
    Foreign{"^", "write '**' for a power, 'xor' for booleans, or bitxor(a, b)"},
    Foreign{"~", "write 'not' for booleans, or bitnot(a)"},
    Foreign{"!", "write 'not'"},
    Foreign{".", "write x for what flows in, and .name for a member"},
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_character(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool starts_number(std::string_view text) {
  return is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]));
}

int base_of(std::string_view number) {
  const std::string prefix = lower_case(number.substr(0, 2));
  if (prefix == "0x") return 16;
  if (prefix == "0o") return 8;
  return prefix == "0b" ? 2 : 10;
}

/// All that could belong to the number that `text` starts with, so that "2x" is one bad number.
std::size_t number_length(std::string_view text) {
  const bool is_decimal = base_of(text) == 10;
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool follows_e = is_decimal && (text[length - 1] == 'e' || text[length - 1] == 'E');
    const bool signs_exponent = follows_e && (c == '+' || c == '-');
    if (!is_name_character(c) && c != '.' && !signs_exponent) break;
  }
  return length;
}

[[noreturn]] void fail_malformed(const Token& token) {
  fail_at(token.place, "'{}' is not a number", token.text);
}

ops::Integer integer_from(const Token& token, std::string_view digits, int base) {
  if (digits.empty()) fail_malformed(token);
  ops::Integer value = 0;
  for (const char& c : digits) {
    int digit = 0;
    if (std::from_chars(&c, &c + 1, digit, base).ec != std::errc()) fail_malformed(token);
    if (value > (ops::highest_integer - digit) / base) {
      fail_at(token.place, "this integer passes the limit of 2^127; write it as a float");
    }
    value = value * base + digit;
  }
  return value;
}

double float_from(const Token& token, const std::string& digits) {
  const char* const last = digits.data() + digits.size();
  double value = 0;
  const auto [end, status] = std::from_chars(digits.data(), last, value);
  if (end != last) fail_malformed(token);
  if (status == std::errc()) return value;
  // Past float64's range, Python gives infinity or zero.
  long double wide = 0;
  if (std::from_chars(digits.data(), last, wide).ec != std::errc()) {
    fail_at(token.place, "'{}' is far outside the range of float64; write inf or 0", token.text);
  }
  return wide > 1 ? std::numeric_limits<double>::infinity() : 0;
}

ops::Number number_from(const Token& token) {
  std::string digits = lower_case(token.text);
  if (digits.ends_with('_')) fail_malformed(token);
  std::erase(digits, '_');
  if (const int base = base_of(digits); base != 10) {
    return integer_from(token, std::string_view(digits).substr(2), base);
  }
  if (std::ranges::all_of(digits, is_digit)) return integer_from(token, digits, 10);
  if (!digits.ends_with('j')) return float_from(token, digits);
  digits.pop_back();
  return std::complex<double>(0, float_from(token, digits));
}

Token classified(Token name) {
  const auto as = [&](Type type, const ops::Number& number = {}) {
    return Token{type, name.text, name.place, number};
  };
  const std::string_view text = name.text;
  if (text == "and" || text == "or" || text == "xor" || text == "not") return as(Type::symbol);
  if (text == "None") return as(Type::none);
  if (text == "true" || text == "True") return as(Type::number, true);
  if (text == "false" || text == "False") return as(Type::number, false);
  if (text == "nan") return as(Type::number, std::numeric_limits<double>::quiet_NaN());
  if (text == "inf") return as(Type::number, std::numeric_limits<double>::infinity());
  if (text == "pi") return as(Type::number, std::numbers::pi);
  return name;
}

/// In `.layers.0`, the digits after a member are one too.
Token token_at(std::string_view text, std::size_t begin, bool follows_member) {
  const std::string_view rest = text.substr(begin);
  const auto first = [&](Type type, std::size_t length) {
    return Token{type, rest.substr(0, length), {begin, begin + length}};
  };
  const bool has_point = rest.size() > 1 && rest[0] == '.';
  if (has_point && (rest[1] == '"' || rest[1] == '\'')) {
    const Token name = token_at(text, begin + 1, false);
    return {Type::member, name.text, {begin, name.place.end}};
  }
  if (has_point && is_name_character(rest[1]) && (follows_member || !is_digit(rest[1]))) {
    const std::size_t length =
        std::find_if_not(rest.begin() + 1, rest.end(), is_name_character) - rest.begin();
    return {Type::member, rest.substr(1, length - 1), {begin, begin + length}};
  }
  if (starts_number(rest)) {
    Token token = first(Type::number, number_length(rest));
    token.number = number_from(token);
    return token;
  }
  if (is_name_character(rest[0])) {
    const auto length = std::ranges::find_if_not(rest, is_name_character) - rest.begin();
    return classified(first(Type::name, length));
  }
  if (rest[0] == '"' || rest[0] == '\'') {
    const std::size_t close = rest.find(rest[0], 1);
    if (close == std::string_view::npos) fail_at({begin, text.size()}, "this string is not closed");
    return {Type::string, rest.substr(1, close - 1), {begin, begin + close + 1}};
  }
  for (const std::string_view symbol : symbols) {
    if (rest.starts_with(symbol) && !rest.starts_with("||"))
      return first(Type::symbol, symbol.size());
  }
  for (const auto& [symbol, advice] : foreign_symbols) {
    if (!rest.starts_with(symbol)) continue;
    fail_at({begin, begin + symbol.size()}, "unexpected '{}'; {}", symbol, advice);
  }
  const Token stray = first(Type::symbol, character_bytes(rest));
  fail_at(stray.place, "unexpected character '{}'", printable(stray.text));
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  std::size_t last_end = 0;
  std::size_t at = 0;
  while ((at = text.find_first_not_of(" \t\n\r\f\v", at)) != std::string_view::npos) {
    // The shell leaves a line's continuation within single quotes.
    if (text[at] == '#' || text.substr(at, 2) == "\\\n") {
      at = text.find_first_of("\r\n", at);
    } else {
      const bool follows_member =
          at == last_end && !tokens.empty() && tokens.back().type == Type::member;
      tokens.push_back(token_at(text, at, follows_member));
      at = last_end = tokens.back().place.end;
    }
  }
  tokens.push_back({.type = Type::end, .place = {last_end, last_end}});
  return tokens;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_name_character);
}

}  // namespace nxa::pipeline
