// Between the numbers of strings (base/lexicon.hpp) and the bytes that files hold. These errors do
// not name the file, but for those of a source.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/lexicon.hpp"
#include "engine/sink.hpp"
#include "engine/source.hpp"

namespace nxa {

/// The bytes of one string of fixed width: padded with NULs, and UTF-32 unless it `is_bytes`.
[[nodiscard]] std::int64_t padded_bytes(const Text& text);

/// The number of such a string, which is little-endian. Throws Damage for what is no character.
[[nodiscard]] std::int64_t number_of_padded(std::string_view stored, const Text& text);

/// Throws Error if the string does not fit.
void append_padded(std::string& bytes, std::string_view string, const Text& text);

/// A counted string is its length in 32 little-endian bits, and then its bytes.
void append_count(std::string& bytes, std::size_t count);

/// Removes a count from the start of `bytes`. Throws Damage if they end too soon.
[[nodiscard]] std::size_t take_count(std::string_view& bytes);

/// Both read all of `stored` when the first element is asked for. For the first it has a last axis
/// of bytes or UTF-32 code points, and for the second it is the bytes of counted strings.
[[nodiscard]] std::shared_ptr<Source> padded_strings(std::shared_ptr<Source> stored, Text text);
[[nodiscard]] std::shared_ptr<Source> counted_strings(std::shared_ptr<Source> stored, Text text,
                                                      const Dims& shape);

/// Writes all elements of an array to the sink.
using FillSink = std::function<void(Sink&)>;

/// What `fill` writes, in C order. Throws Error past max_strings.
[[nodiscard]] std::vector<std::int64_t> gathered_strings(const Dims& shape, const FillSink& fill);

/// Throws Error past max_text_bytes.
void check_text_bytes(std::int64_t bytes);

/// Writes them as a uint8 array of one axis.
[[nodiscard]] FillSink filler_of(std::string_view bytes);

}  // namespace nxa
