#include "base/text.hpp"

#include <fmt/format.h>
#include <utf8/unchecked.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <numeric>
#include <vector>

namespace nxa {
namespace {

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

struct Character {
  char32_t code = 0;
  int bytes = 0;  ///< 0 if the text does not start with valid UTF-8.
};

Character first_character(std::string_view text) {
  constexpr std::size_t longest_character = 4;
  text = text.substr(0, longest_character);
  if (utf8::find_invalid(text.begin(), text.end()) == text.begin()) return {};
  const char* end = text.data();
  const char32_t code = utf8::unchecked::next(end);
  return {code, int(end - text.data())};
}

/// Those beyond ASCII command a terminal, break a line or change the direction of text.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string escape_of(char32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  return code < 0x80 ? fmt::format("\\x{:02x}", unsigned{code})
                     : fmt::format("\\u{:04x}", unsigned{code});
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    if (bytes == 0) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (is_control(code)) {
      result += escape_of(code);
    } else {
      result += text.substr(0, bytes);
    }
    text.remove_prefix(bytes == 0 ? 1 : bytes);
  }
  return result;
}

int columns_of(std::string_view text) {
  // fmt knows which characters are wide, and tells by how much it pads them.
  const std::size_t field = text.size() + 1;
  const std::size_t padding = fmt::formatted_size("{:{}}", text, field) - text.size();
  return static_cast<int>(field - padding);
}

int character_bytes(std::string_view text) { return std::max(first_character(text).bytes, 1); }

std::size_t character_start(std::string_view text, std::size_t at) {
  for (std::size_t back = 1; back <= 3 && back <= at && at < text.size(); ++back) {
    if (std::size_t(character_bytes(text.substr(at - back))) > back) return at - back;
  }
  return at;
}

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

void append_utf8(std::string& text, char32_t code) {
  utf8::unchecked::append(code, std::back_inserter(text));
}

std::string strays_as_latin1(std::string_view text) {
  std::string recoded;
  for (std::string_view::iterator rest = text.begin();;) {
    const std::string_view::iterator stray = utf8::find_invalid(rest, text.end());
    recoded.append(rest, stray);
    if (stray == text.end()) return recoded;
    append_utf8(recoded, static_cast<unsigned char>(*stray));
    rest = stray + 1;
  }
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string suggestion(std::string_view word, std::span<const std::string_view> known) {
  constexpr std::size_t longest_word = 256;  // The distance takes quadratic time.
  if (word.size() > longest_word) return "";
  const std::string lower = lower_case(word);
  std::string_view nearest;
  std::size_t least = std::max<std::size_t>(1, word.size() / 3) + 1;
  for (const std::string_view candidate : known) {
    const std::size_t distance = edit_distance(lower, lower_case(candidate));
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest.empty() ? "" : fmt::format("; did you mean '{}'?", nearest);
}

std::string grouped(std::int64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string counted(std::int64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s";
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : plural);
}

std::string size_text(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024; ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, units[unit]);
}

}  // namespace nxa
