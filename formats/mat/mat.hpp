// MATLAB's files of versions 4 to 7. Those of 7.3 are HDF5.
//
// libmatio would not do: it opens only paths, counts elements in an int, and inflates a variable
// from its start for each slice.
#pragma once

#include "formats/format/format.hpp"

namespace nxa {

extern const Format mat_format;

namespace mat {

[[nodiscard]] std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                                  const ReadOptions& options);

}  // namespace mat
}  // namespace nxa
