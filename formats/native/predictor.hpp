// Predicting each word of a chunk from earlier ones, so that what is stored is small numbers.
//
// A lag replaces each word by its difference from the word that many places before. One lag of 1
// is a plain delta; a second one continues the slope, and a lag of one row adds the row above. The
// differences are zigzag coded. With no lag the words stay as they are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "formats/native/record.hpp"

namespace nxa::native {

/// Writes the residuals of `count` of the `words`, from number `first` on, to `to`.
void write_residuals(Bytes words, const Filter& filter, std::int64_t first, std::int64_t count,
                     std::byte* to);

/// Turns all of a chunk's residuals back into its words.
void undo_prediction(std::span<std::byte> words, const Filter& filter);

/// The lags, chosen among `steps`, under which a sample's byte planes have the least entropy.
[[nodiscard]] Filter best_prediction(Bytes words, int word_bytes,
                                     std::span<const std::int64_t> steps);

}  // namespace nxa::native
