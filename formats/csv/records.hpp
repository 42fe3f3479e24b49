// Cutting text into rows and cells, and telling where in the file one of them is.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "formats/storage/input_file.hpp"
#include "nxa/message.hpp"

namespace nxa::csv {

/// A row is held in memory whole.
inline constexpr std::int64_t longest_row = 256 << 20;

struct Place {
  std::int64_t offset = 0;  ///< In the file.
  std::int64_t column = 0;  ///< The cell's number in its row, from 0.
};

/// "t.csv: line 3, column 2". Reads the file up to there, to count its lines.
[[nodiscard]] std::string place_text(InputFile& file, Place place);
[[noreturn]] void fail_at(InputFile& file, Place place, const Message& message);

/// Walks over rows, and the cells of each. Lines end in LF, CRLF or CR.
class Scanner {
 public:
  /// The separator ' ' stands for any run of spaces and tabs. `text` is at `offset` in its file.
  Scanner(std::string_view text, char separator, std::int64_t offset = 0)
      : begin_(text.data()),
        at_(begin_),
        end_(begin_ + text.size()),
        separator_(separator),
        offset_(offset) {}

  /// Passes over blank lines, comments and rows of nothing but separators. False at the end.
  bool next_row();

  /// Another scanner, in the row that started at `offset`.
  [[nodiscard]] Scanner back_at(std::int64_t offset) const {
    Scanner row({begin_ + (offset - offset_), end_}, separator_, offset);
    row.next_row();
    return row;
  }

  [[nodiscard]] bool has_cell() const { return has_cell_; }

  /// Without the quotes and blanks around it. A quote inside it stays doubled.
  std::string_view next_cell();

  void skip_row() {
    while (has_cell_) next_cell();
  }

  /// Takes the next cell only if it is a bare number that std::from_chars reads, and no integer
  /// that it may have rounded.
  template <class Number>
  bool next_number(Number& number) {
    skip_blanks();
    const auto [stop, error] = std::from_chars(at_, end_, number);
    if (error != std::errc() || (stop != end_ && !ends_cell(*stop))) return false;
    if constexpr (std::is_same_v<Number, double>) {
      if (std::abs(number) >= 0x1p53) return false;
    }
    at_ = stop;
    end_cell();
    return true;
  }

  [[nodiscard]] std::int64_t offset() const { return offset_ + (at_ - begin_); }

  /// Where a part of the text starts.
  [[nodiscard]] std::int64_t offset_of(std::string_view part) const {
    return offset_ + (part.data() - begin_);
  }

  /// Whether all of the text has been taken; after a row, that no line end followed it.
  [[nodiscard]] bool at_end() const { return at_ == end_; }

  /// Where a quote opened that the text does not close.
  [[nodiscard]] std::optional<std::int64_t> open_quote() const { return open_quote_; }

  /// Of the text, from one offset to another.
  [[nodiscard]] std::string_view between(std::int64_t start, std::int64_t end) const {
    return {begin_ + (start - offset_), begin_ + (end - offset_)};
  }

  /// The last comment between this row and the one before, without its '#'.
  [[nodiscard]] std::string_view comment() const { return comment_; }

 private:
  static bool ends_line(char c) { return c == '\n' || c == '\r'; }
  [[nodiscard]] bool is_blank(char c) const { return c == ' ' || (c == '\t' && separator_ != c); }
  [[nodiscard]] bool ends_cell(char c) const {
    return c == separator_ || ends_line(c) || (c == '\t' && separator_ == ' ');
  }

  void skip_blanks() {
    while (at_ != end_ && is_blank(*at_)) ++at_;
  }

  void end_cell() {
    if (separator_ == ' ') {
      skip_blanks();
      has_cell_ = at_ != end_ && !ends_line(*at_);
    } else {
      has_cell_ = at_ != end_ && *at_ == separator_;
      if (has_cell_) ++at_;
    }
  }

  bool skip_empty_row();
  void skip_quoted();

  const char* begin_;
  const char* at_;
  const char* end_;
  char separator_;
  std::int64_t offset_;
  bool has_cell_ = false;
  std::optional<std::int64_t> open_quote_;
  std::string_view comment_;
};

/// What Scanner passes over, and yet may stand for missing values.
struct Hole {
  std::int64_t offset = 0;
  bool has_separators = false;  ///< If not, it is an empty line.
};

/// The first in `gap`, which is the text from the end of one row, at `offset`, to the next row.
[[nodiscard]] std::optional<Hole> hole_in(std::string_view gap, std::int64_t offset, char separator,
                                          bool empty_lines_count);

/// Reads the whole rows among the `bytes` bytes from `offset` on into `text`; more if there is not
/// one, and all at the file's end. Throws Error for a row longer than longest_row.
void read_rows(InputFile& file, char separator, std::int64_t offset, std::int64_t bytes,
               std::string& text);

}  // namespace nxa::csv
