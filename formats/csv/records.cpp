#include "formats/csv/records.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/csv/cell.hpp"

namespace nxa::csv {
namespace {

/// The length of the rows in `text` whose line ends it holds too.
std::size_t whole_rows(std::string_view text, char separator) {
  text = text.substr(0, text.find_last_of("\r\n") + 1);
  if (text.find('"') == text.npos) return text.size();
  Scanner scanner(text, separator);
  for (std::int64_t end = 0; scanner.next_row(); end = scanner.offset()) {
    scanner.skip_row();
    if (scanner.open_quote()) return end;
  }
  return text.size();
}

}  // namespace

std::string place_text(InputFile& file, Place place) {
  constexpr std::int64_t step = 1 << 20;
  std::int64_t line = 1;
  char before = 0;
  for (std::int64_t offset = 0; offset < place.offset; offset += step) {
    for (const char c : file.peek(offset, std::min(step, place.offset - offset))) {
      if (c == '\r' || (c == '\n' && before != '\r')) ++line;
      before = c;
    }
  }
  return fmt::format("{}: line {}, column {}", file.name(), line, place.column + 1);
}

void fail_at(InputFile& file, Place place, const Message& message) {
  fail("{}: {}", place_text(file, place), message);
}

bool Scanner::next_row() {
  comment_ = {};
  while (true) {
    while (at_ != end_ && (ends_line(*at_) || is_blank(*at_))) ++at_;
    if (at_ == end_) return false;
    if (*at_ == '#' && !starts_with_spreadsheet_error({at_, end_})) {
      const char* start = at_ + 1;
      at_ = std::find_if(at_, end_, ends_line);
      comment_ = {start, at_};
    } else if (!skip_empty_row()) {
      has_cell_ = true;
      return true;
    }
  }
}

bool Scanner::skip_empty_row() {
  if (*at_ != separator_ && (*at_ != '"' || end_ - at_ < 2 || at_[1] != '"')) return false;
  Scanner ahead = *this;
  int cells = 0;
  for (ahead.has_cell_ = true; ahead.has_cell(); ++cells) {
    if (!ahead.next_cell().empty()) return false;
  }
  if (cells == 1) return false;  // That is how a missing value is written in a single column.
  at_ = ahead.at_;
  return true;
}

void Scanner::skip_quoted() {
  const std::int64_t start = offset();
  while (at_ != end_ && *at_ == '"') {
    at_ = std::find(at_ + 1, end_, '"');
    if (at_ == end_) {
      open_quote_ = start;
    } else {
      ++at_;
    }
  }
}

std::string_view Scanner::next_cell() {
  skip_blanks();
  const char* first = at_;
  skip_quoted();
  const char* after_quotes = at_;
  while (at_ != end_ && !ends_cell(*at_)) ++at_;
  const char* last = at_;
  while (last != first && is_blank(last[-1])) --last;
  if (after_quotes != first && last == after_quotes && !open_quote_) {
    ++first;
    --last;
    while (last != first && last[-1] == ' ') --last;
    while (first != last && *first == ' ') ++first;
  }
  end_cell();
  return {first, last};
}

std::optional<Hole> hole_in(std::string_view gap, std::int64_t offset, char separator,
                            bool empty_lines_count) {
  for (std::size_t at = 0; (at = gap.find_first_of("\r\n", at)) != gap.npos;) {
    // Python's csv module on Windows may end lines in "\r\r\n".
    const std::size_t feed = gap.find_first_not_of('\r', at);
    at = 1 + (feed != gap.npos && gap[feed] == '\n' ? feed : at);
    const std::size_t end = gap.find_first_of("\r\n", at);
    if (end == gap.npos) break;
    const std::string_view line = gap.substr(at, end - at);
    if (line.find('#') != line.npos) continue;
    const bool has_separators = separator != ' ' && line.find(separator) != line.npos;
    if (has_separators || empty_lines_count) return Hole{offset + std::int64_t(at), has_separators};
  }
  return std::nullopt;
}

void read_rows(InputFile& file, char separator, std::int64_t offset, std::int64_t bytes,
               std::string& text) {
  for (;; bytes = std::min(2 * bytes, longest_row)) {
    text.resize(std::min(bytes, file.size() - offset));
    file.read(offset, std::as_writable_bytes(std::span(text)));
    if (offset + std::ssize(text) == file.size()) return;
    if (const std::size_t whole = whole_rows(text, separator)) return text.resize(whole);
    if (bytes >= longest_row) {
      fail_at(file, {offset},
              fmt::format("the row is longer than {}, or a quote in it is not closed",
                          size_text(longest_row)));
    }
  }
}

}  // namespace nxa::csv
