#include "formats/csv/cell.hpp"

#include <algorithm>
#include <array>
#include <charconv>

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
  constexpr std::array<std::string_view, 10> words{"-",  "?",    ".",    "none", "nil",
                                                   "na", "n.a.", "n.d.", "nd",   "missing"};
  return is_missing(cell) || std::ranges::find(words, lower_case(cell)) != words.end();
}

bool labels_total(std::string_view cell) {
  constexpr std::array<std::string_view, 4> words{"total", "totals", "grand total", "sum"};
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return std::ranges::find(words, lower_case(cell)) != words.end();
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

bool is_number(std::string_view cell) {
  std::string plain;
  respell(cell, plain);
  double number = 0;
  const char* end = plain.data() + plain.size();
  return !plain.empty() && std::from_chars(plain.data(), end, number).ptr == end;
}

std::optional<bool> boolean_in(std::string_view cell) {
  const std::string word = lower_case(cell);
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

bool resembles_number(std::string_view cell) {
  if (boolean_in(cell) || starts_with_spreadsheet_error(cell)) return true;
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
