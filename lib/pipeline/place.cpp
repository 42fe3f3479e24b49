#include "pipeline/place.hpp"

#include <algorithm>
#include <bit>

namespace nxa::pipeline {
namespace {

/// A longer line is shown from `context_bytes` before the place.
constexpr std::size_t widest_line = 120;
constexpr std::size_t context_bytes = 40;

constexpr std::size_t longest_message = 1000;

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

/// One character as it is safe to print.
std::string shown(std::string_view character) {
  if (character == "\t") return " ";
  const auto lead = static_cast<unsigned char>(character[0]);
  const bool is_control =
      character.size() == 1 ? lead < 0x20 || lead >= 0x7f : character < "\u00a0";
  if (!is_control) return std::string(character);
  std::string escape;
  for (const char byte : character) escape += fmt::format("\\x{:02x}", std::uint8_t(byte));
  return escape;
}

template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const std::size_t bytes = character_bytes(text);
    visit(shown(text.substr(0, bytes)));
    text.remove_prefix(bytes);
  }
}

std::string printable(std::string_view text) {
  std::string result;
  for_each_character(text, [&](const std::string& character) { result += character; });
  return result;
}

std::size_t columns_of(std::string_view text) {
  std::size_t columns = 0;
  for_each_character(text, [&](const std::string& character) {
    if (character[0] == '\\') {
      columns += character.size();
    } else if (const bool combines = character >= "\u0300" && character < "\u0370"; !combines) {
      // fmt pads by display width, and knows which characters take two columns.
      columns += 2 - (fmt::formatted_size("{:2}", character) - character.size());
    }
  });
  return columns;
}

/// The start of the character that byte `at` belongs to.
std::size_t character_start(std::string_view text, std::size_t at) {
  for (int k = 0; k < 3 && at > 0 && at < text.size() && is_continuation(text[at]); ++k) --at;
  return at;
}

Place line_around(std::string_view text, std::size_t at) {
  const std::size_t before = text.substr(0, at).rfind('\n');
  Place line{before == std::string_view::npos ? 0 : before + 1,
             std::min(text.find('\n', at), text.size())};
  if (line.end > at && text[line.end - 1] == '\r') --line.end;
  return line;
}

std::string excerpt(std::string_view text, Place place) {
  const Place line = line_around(text, place.begin);
  Place part = line;
  if (line.end - line.begin > widest_line) {
    if (place.begin - line.begin > context_bytes) {
      part.begin = std::max(line.begin, character_start(text, place.begin - context_bytes));
    }
    part.end = character_start(text, std::min(line.end, part.begin + widest_line));
  }
  const std::string_view lead = part.begin > line.begin ? "... " : "";
  const std::size_t indent = lead.size() + columns_of(Place{part.begin, place.begin}.in(text));
  const Place marked{place.begin, std::max(place.begin, std::min(place.end, part.end))};
  return fmt::format("\n  {}{}{}\n  {}{}", lead, printable(part.in(text)),
                     part.end < line.end ? " ..." : "", std::string(indent, ' '),
                     std::string(std::max<std::size_t>(columns_of(marked.in(text)), 1), '^'));
}

}  // namespace

std::size_t character_bytes(std::string_view text) {
  const auto bytes = static_cast<std::size_t>(std::countl_one(std::uint8_t(text.front())));
  const bool is_whole = bytes >= 2 && bytes <= 4 && bytes <= text.size() &&
                        std::ranges::all_of(text.substr(1, bytes - 1), is_continuation);
  return is_whole ? bytes : 1;
}

void fail_showing(std::string_view text, Place place, std::string_view message,
                  std::string_view note) {
  std::string lines = printable(message.substr(0, character_start(message, longest_message)));
  if (message.size() > longest_message) lines += " ...";
  lines += excerpt(text, place);
  if (text.find('\n') < text.find_last_not_of(" \t\r\n")) {
    const auto breaks = std::ranges::count(text.substr(0, place.begin), '\n');
    lines += fmt::format("\n  on line {} of the pipeline", breaks + 1);
  }
  if (!note.empty()) lines += fmt::format("\n  {}", note);
  throw Error(lines);
}

}  // namespace nxa::pipeline
