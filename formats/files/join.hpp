// Many inputs as one array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "formats/files/input.hpp"
#include "nxa/options.hpp"

namespace nxa {

struct Joining {
  bool stack = false;     ///< Whether the axis is a new one.
  std::int64_t axis = 0;  ///< Of the result; a negative one counts from the end.
};

/// Opens one of the inputs, with `warn` for its warnings. Called from many threads at once.
using OpenInput = std::function<Input(std::size_t number, const Warn& warn)>;

struct Joined {
  OpenArray array;
  const Format* format = nullptr;  ///< The first input's.
};

/// The arrays of `count` inputs, end to end. Their dtypes promote, and the result has the name and
/// the attributes that all of them share. Throws Error, naming the input, if a shape does not fit,
/// and warns once if values are packed.
///
/// Each input is opened now, and again when it is read; at most 16 are open at a time. Those that
/// cannot well be read that way, such as pipes and text, are copied now to one file in $TMPDIR.
[[nodiscard]] Joined join_inputs(std::size_t count, OpenInput open, Joining joining,
                                 const Options& options);

}  // namespace nxa
