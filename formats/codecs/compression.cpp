#include "formats/codecs/compression.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa {
namespace {

struct CodecRow {
  Compression::Codec codec;
  std::string_view name;
  int highest_level;
  int default_level;
};

constexpr std::array codec_rows{
    CodecRow{Compression::Codec::none, "none", 0, 0},
    CodecRow{Compression::Codec::gzip, "gzip", 9, 4},
    CodecRow{Compression::Codec::zstd, "zstd", 22, 1},
};

}  // namespace

Compression parse_compression(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string name = lower_case(text.substr(0, colon));
  const auto* row = std::ranges::find(codec_rows, name, &CodecRow::name);
  if (row == codec_rows.end()) {
    std::vector<std::string_view> names;
    std::ranges::transform(codec_rows, std::back_inserter(names), &CodecRow::name);
    fail("unknown compression '{}'; use one of {}", name, fmt::join(names, ", "));
  }
  if (colon == text.npos) return {row->codec};
  if (row->highest_level == 0) fail("the compression '{}' takes no level", name);

  const std::string_view digits = text.substr(colon + 1);
  int level = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, level).ptr != end || level < 1 ||
      level > row->highest_level) {
    fail("{} has no level '{}'; use 1 to {}", name, digits, row->highest_level);
  }
  return {row->codec, level};
}

int level_of(const Compression& compression) {
  const auto* row = std::ranges::find(codec_rows, compression.codec, &CodecRow::codec);
  return compression.level.value_or(row->default_level);
}

std::string_view name_of(Compression::Codec codec) {
  return std::ranges::find(codec_rows, codec, &CodecRow::codec)->name;
}

}  // namespace nxa
