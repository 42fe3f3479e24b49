#include "formats/csv/cell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace nxa::csv {
namespace {

constexpr std::string_view minus_sign = "\u2212";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string_view without_sign(std::string_view cell) {
  if (cell.starts_with(minus_sign)) return cell.substr(minus_sign.size());
  return cell.substr(cell.starts_with('+') || cell.starts_with('-') ? 1 : 0);
}

}  // namespace

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 7> words{"", "NA", "N/A", "n/a", "#N/A", "NULL", "null"};
  return std::ranges::find(words, cell) != words.end();
}

bool is_placeholder(std::string_view cell) {
  constexpr std::array<std::string_view, 14> words{"-",       "?",       ".",    "none", "nil",
                                                   "na",      "n.a.",    "k.a.", "n.d.", "nd",
                                                   "missing", "unknown", "tr",   "trace"};
  return is_missing(cell) || std::ranges::find(words, lower_case(cell)) != words.end();
}

bool may_be_flag(std::string_view cell) {
  constexpr std::array<std::string_view, 5> flags{"T", "M", "x", "X", "NR"};
  return std::ranges::find(flags, cell) != flags.end() || cell.find_first_not_of("-*") == cell.npos;
}

bool is_plain_word(std::string_view cell) {
  constexpr std::string_view small = "abcdefghijklmnopqrstuvwxyz ";
  return cell.size() >= 4 && lower_case(cell.substr(0, 1)).find_first_not_of(small) == cell.npos &&
         cell.find_first_not_of(small, 1) == cell.npos;
}

bool labels_total(std::string_view cell, bool is_last_row) {
  constexpr std::array<std::string_view, 6> words{"total",    "totals",    "grand total",
                                                  "subtotal", "sub-total", "sub total"};
  if (cell.ends_with(':')) cell.remove_suffix(1);
  if (cell.empty() || std::string_view("TtGgSs").find(cell[0]) == cell.npos) return false;
  const std::string word = lower_case(cell);
  return std::ranges::find(words, word) != words.end() || (is_last_row && word == "sum");
}

bool starts_with_spreadsheet_error(std::string_view text) {
  constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
  return std::ranges::any_of(errors, [&](const char* error) { return text.starts_with(error); });
}

void respell(std::string_view cell, std::string& plain) {
  const std::string_view digits = without_sign(cell);
  plain.clear();
  if (digits.size() < cell.size() && (cell[0] != '+' || digits.starts_with('-'))) plain += '-';
  for (const char c : digits) plain += c == ',' ? '.' : (c == 'D' || c == 'd' ? 'e' : c);
}

bool ungroup(std::string_view cell, char mark, std::string& digits) {
  std::string_view rest = without_sign(cell);
  const auto leading_digits = [&] {
    return std::ranges::find_if_not(rest, is_digit) - rest.begin();
  };
  const std::size_t first = leading_digits();
  if (first < 1 || first > 3 || rest[0] == '0') return false;
  rest.remove_prefix(first);
  digits = cell.substr(0, cell.size() - rest.size());
  for (; rest.starts_with(mark); rest.remove_prefix(3)) {
    rest.remove_prefix(1);
    if (leading_digits() != 3) return false;
    digits += rest.substr(0, 3);
  }
  digits += rest;
  return rest.find(mark) == rest.npos;
}

char thousands_mark(std::string_view cell) {
  const std::size_t first = cell.find_first_of(",.");
  const std::size_t last = cell.find_last_of(",.");
  // With points alone, it may be an address or a version.
  if (first == last || cell.find(',') == cell.npos) return 0;
  std::string digits;
  return ungroup(cell, cell[first], digits) && is_number(digits) ? cell[first] : char(0);
}

bool is_rounded_integer(std::string_view plain, double value) {
  std::string_view digits = without_sign(plain);
  if (std::isnan(value) || std::abs(value) < 0x1p53 || !std::ranges::all_of(digits, is_digit))
    return false;
  digits.remove_prefix(digits.find_first_not_of('0'));
  return digits != fmt::format("{:.0f}", std::abs(value));
}

bool is_number(std::string_view cell) {
  std::string plain;
  respell(cell, plain);
  double number = 0;
  const char* end = plain.data() + plain.size();
  if (!plain.empty() && std::from_chars(plain.data(), end, number).ptr == end) return true;
  return thousands_mark(cell) != 0;
}

std::optional<bool> boolean_in(std::string_view cell) {
  const std::string word = lower_case(cell);
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

bool resembles_number(std::string_view cell) {
  if (boolean_in(cell) || starts_with_spreadsheet_error(cell)) return true;
  const std::string_view first = cell.substr(0, 3);
  if (first >= "\uff10" && first <= "\uff19") return true;  // Full-width digits.
  const auto* digit = std::ranges::find_if(cell, is_digit);
  return digit != cell.end() && std::none_of(cell.begin(), digit, is_letter);
}

bool may_be_grouped(std::string_view number) {
  number = without_sign(number);
  return number.size() >= 5 && number.size() <= 7 && number[0] != '0' &&
         !is_digit(number[number.size() - 4]) &&
         std::ranges::count_if(number, is_digit) + 1 == std::ssize(number);
}

std::string in_quotes(std::string_view cell) {
  constexpr std::size_t longest = 40;
  return "'" + printable(cell.substr(0, longest)) + (cell.size() > longest ? "...'" : "'");
}

}  // namespace nxa::csv
