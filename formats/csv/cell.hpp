// What the text of one cell means.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nxa::csv {

/// Whether it is empty, or a word such as NA.
[[nodiscard]] bool is_missing(std::string_view cell);

/// Whether it is missing, or other text that people put in a number's place, such as "None".
[[nodiscard]] bool is_placeholder(std::string_view cell);

/// Whether observers write it in a number's place, as T for a trace, though it may also be a name.
[[nodiscard]] bool may_be_flag(std::string_view cell);

/// Whether it is spelled as a remark is, such as "No data", and as "mm", "degC" and "m/s" are not.
[[nodiscard]] bool is_plain_word(std::string_view cell);

/// Whether it is how a row that adds up the others is labelled, such as "Total".
/// "Sum" counts only in the last row, as it may well name an item.
[[nodiscard]] bool labels_total(std::string_view cell, bool is_last_row);

/// "#N/A" and its like, which are cells though they start as comments do.
[[nodiscard]] bool starts_with_spreadsheet_error(std::string_view text);

/// The cell as std::from_chars reads numbers: without a plus sign, and with a point for a decimal
/// comma, an 'e' for Fortran's 'D' and a hyphen for a minus sign.
void respell(std::string_view cell, std::string& plain);

/// Takes out the `mark`s that set off a number's thousands. Returns false, and leaves `digits` in
/// any state, unless each is in its place.
[[nodiscard]] bool ungroup(std::string_view cell, char mark, std::string& digits);

/// The mark that can only set off its thousands, as in "1,200.25" and "1,200,000"; else 0.
[[nodiscard]] char thousands_mark(std::string_view cell);

/// Whether `plain`, from respell, is an integer that its float64 `value` is not.
[[nodiscard]] bool is_rounded_integer(std::string_view plain, double value);

/// Whether respell makes a number of it, of any size, if need be without its thousands_mark.
[[nodiscard]] bool is_number(std::string_view cell);

/// "true" and "false", in any letter case.
[[nodiscard]] std::optional<bool> boolean_in(std::string_view cell);

/// Whether text that is no number may be meant as one, as "1.5x", "$5" and "true" may.
[[nodiscard]] bool resembles_number(std::string_view cell);

/// Whether the point or comma in a number may as well set off its thousands: "1.234", not "0.234".
[[nodiscard]] bool may_be_grouped(std::string_view number);

/// For messages: in quotes, and cut short if it is long.
[[nodiscard]] std::string in_quotes(std::string_view cell);

}  // namespace nxa::csv
