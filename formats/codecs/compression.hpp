// The codecs that nxa writes, as users name them.
#pragma once

#include <optional>
#include <string_view>

namespace nxa {

struct Compression {
  enum class Codec { none, gzip, zstd };

  Codec codec = Codec::none;
  std::optional<int> level;
};

/// "gzip:6". Throws Error, with what would work, for an unknown codec or a level out of range.
[[nodiscard]] Compression parse_compression(std::string_view text);

/// The level that was asked for, or else the codec's default.
[[nodiscard]] int level_of(const Compression& compression);

[[nodiscard]] std::string_view name_of(Compression::Codec codec);

}  // namespace nxa
