// Deflate by ISA-L, which is several times as fast as libdeflate, but misses many matches.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace nxa {

enum class DeflateFrame { zlib, gzip };

/// The bytes written. Nothing if they do not fit, or the library is not installed.
[[nodiscard]] std::optional<std::size_t> quick_deflate(std::span<const std::byte> from,
                                                       std::span<std::byte> to, DeflateFrame frame);

/// The same, but nothing also where a thorough search would save many more bytes. `from` has at
/// least 1 KiB, and `to` is no shorter.
[[nodiscard]] std::optional<std::size_t> quick_deflate_if_good(std::span<const std::byte> from,
                                                               std::span<std::byte> to,
                                                               DeflateFrame frame);

}  // namespace nxa
