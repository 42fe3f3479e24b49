#include "pipeline/place.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace nxa::pipeline {
namespace {

/// A longer line is shown from `context_bytes` before the place.
constexpr std::size_t widest_line = 120;
constexpr std::size_t context_bytes = 40;

constexpr std::size_t longest_message = 1000;

/// A tab would put the carets out of line.
std::string shown(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '\t', ' ');
  return printable(spaced);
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
  const std::size_t indent =
      lead.size() + columns_of(shown(Place{part.begin, place.begin}.in(text)));
  const Place marked{place.begin, std::max(place.begin, std::min(place.end, part.end))};
  return fmt::format("\n  {}{}{}\n  {}{}", lead, shown(part.in(text)),
                     part.end < line.end ? " ..." : "", std::string(indent, ' '),
                     std::string(std::max(columns_of(shown(marked.in(text))), 1), '^'));
}

}  // namespace

void fail_showing(std::string_view text, Place place, const Message& message,
                  std::string_view note) {
  std::vector<Message::Part> parts = message.parts();
  for (Message::Part& part : parts) {
    auto* words = std::get_if<std::string>(&part);
    if (words == nullptr) continue;
    *words = printable(words->substr(0, character_start(*words, longest_message))) +
             (words->size() > longest_message ? " ..." : "");
  }
  std::string lines = excerpt(text, place);
  if (text.find('\n') < text.find_last_not_of(" \t\r\n")) {
    const auto breaks = std::ranges::count(text.substr(0, place.begin), '\n');
    lines += fmt::format("\n  on line {} of the pipeline", breaks + 1);
  }
  if (!note.empty()) lines += fmt::format("\n  {}", note);
  fail("{}{}", Message(std::move(parts)), lines);
}

}  // namespace nxa::pipeline
