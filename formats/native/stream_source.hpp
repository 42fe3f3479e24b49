// Reading an array as its records arrive.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "formats/native/description.hpp"
#include "formats/native/scanner.hpp"

namespace nxa::native {

/// Elements leave in C order, so all the chunks that lie side by side are held at once. This is the
/// most that they may take, unless they are only one.
inline constexpr std::int64_t max_band_bytes = 16 << 20;

[[nodiscard]] bool can_stream(const Description& array);

/// The scanner has just passed the array's description. No value leaves before its checksum has
/// passed. `finish` ends an evaluation.
[[nodiscard]] std::shared_ptr<Source> stream_source(std::shared_ptr<Scanner> scanner,
                                                    const Description& array, std::string label,
                                                    std::function<void()> finish);

}  // namespace nxa::native
