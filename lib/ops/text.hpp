// Arrays of text, which are moved and compared by the numbers of their strings (base/lexicon.hpp).
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/labels.hpp"
#include "ops/meaning.hpp"

namespace nxa::ops {

/// Null unless it is text.
[[nodiscard]] const Text* text_in(const Expr& expr);

/// For reports: the name of its dtype, or "text".
[[nodiscard]] std::string_view type_name(const Expr& expr);

/// Without any notes. Those of text are equal where its strings are.
[[nodiscard]] Expr plain_numbers(const Expr& expr);

/// The numbers of its strings, in C order. Throws Error past max_strings.
[[nodiscard]] std::vector<std::int64_t> read_string_numbers(const Expr& text,
                                                            const Options& options = {});

/// Throws Error if it is text.
void refuse_text(const Expr& operand);

/// What holds the strings of both. Throws Error if only one of them is text.
[[nodiscard]] std::optional<Text> joined_text(const std::optional<Text>& a,
                                              const std::optional<Text>& b);

/// In double quotes, and safe to print.
[[nodiscard]] std::string in_quotes(std::string_view string);

/// Whether it may be NetCDF's `char`, whose last axis spells each string.
[[nodiscard]] bool is_characters(const Expr& expr);

/// Whether the coordinate has one label for each index of `axis`, be that spelled in characters.
[[nodiscard]] bool labels_only(const Coordinate& coordinate, int axis);

/// Reads such characters, and gives their strings.
[[nodiscard]] Expr spelled_out(const Expr& characters);

/// Reads two arrays of one shape, of which at least one is text: "at [2], which is "a" in one and
/// "b" in the other". Nothing if their strings are equal.
[[nodiscard]] std::optional<std::string> text_difference(const Expr& a, const Expr& b,
                                                         const Options& options = {});

}  // namespace nxa::ops
