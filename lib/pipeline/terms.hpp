// The constants that terms stand for. Each throws PlacedError, which says what `what` must be.
#pragma once

#include "pipeline/builder.hpp"

namespace nxa::pipeline {

[[nodiscard]] bool is_x(const Term& term);
[[nodiscard]] bool is_dtype(std::string_view name);

/// The number that `term` is, if it is one alone; else null.
[[nodiscard]] const ops::Number* number_of(const Term& term);

[[nodiscard]] ops::Integer integer_from(const Term& term, std::string_view what);
[[nodiscard]] std::int64_t int64_from(const Term& term, std::string_view what);
[[nodiscard]] Dims integers_from(const Term& term, std::string_view what);

/// The one integer, or else all the pairs' integers in a row.
[[nodiscard]] Dims pairs_from(const Term& term, std::string_view what);

[[nodiscard]] Expr real_from(const Term& term, std::string_view what);
[[nodiscard]] Expr reals_from(const Term& term, std::string_view what);
[[nodiscard]] bool flag_from(const Term& term, std::string_view what);
[[nodiscard]] std::string_view word_from(const Term& term, std::string_view what);

/// Whether it is a name or a string, or a list that holds any.
[[nodiscard]] bool has_words(const Term& term);

/// One axis, or a list of them.
[[nodiscard]] AxisList axes_from(const Term& term, std::string_view what);

/// Nothing if it is an array.
[[nodiscard]] std::optional<Labelling> labelling_from(const Term& term, std::string_view what);

}  // namespace nxa::pipeline
