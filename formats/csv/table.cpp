#include "formats/csv/table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/csv/cell.hpp"
#include "formats/csv/records.hpp"

namespace nxa::csv {
namespace {

constexpr std::int64_t least_sample_bytes = 32 << 10;
constexpr std::size_t most_sample_rows = 1000;

struct Row {
  std::string_view text;
  std::string_view comment;  ///< The one just above it.
  std::int64_t offset = 0;
  std::int64_t cells = 0;
  std::int64_t margin = 0;  ///< The empty cells at its start.
  std::int64_t filled = 0;  ///< The cells up to the last that is not empty.
  std::int64_t numbers = 0;
  std::int64_t texts = 0;  ///< Cells that are neither numbers nor missing.
  bool has_word = false;   ///< Whether one of those does not even resemble a number.
  bool starts_with_number = false;

  [[nodiscard]] std::int64_t end() const { return offset + std::ssize(text); }
  [[nodiscard]] bool is_clean() const { return numbers > 0 && texts == 0; }
  [[nodiscard]] bool is_prose() const { return numbers == 0 && has_word; }

  /// Whether no line stands between it and a later row of the same text.
  [[nodiscard]] bool touches(const Row& below) const {
    const std::string_view between(text.end(), below.text.begin());
    return between.size() <= 1 || between == "\r\n";
  }

  void add(std::string_view cell) {
    ++cells;
    if (cell.empty()) return;
    const bool number = is_number(cell);
    if (filled == 0) {
      margin = cells - 1;
      starts_with_number = number;
    }
    filled = cells;
    if (number) {
      ++numbers;
    } else if (!is_missing(cell)) {
      ++texts;
      has_word = has_word || !resembles_number(cell);
    }
  }
};

/// The first rows of a file, as one separator cuts them.
struct Sample {
  char separator;
  std::vector<Row> rows;

  Sample(std::string_view text, char by, std::int64_t offset) : separator(by) {
    for (Scanner scanner(text, by, offset); rows.size() < most_sample_rows && scanner.next_row();) {
      Row row{.comment = scanner.comment(), .offset = scanner.offset()};
      while (scanner.has_cell()) row.add(scanner.next_cell());
      row.text = text.substr(row.offset - offset, scanner.offset() - row.offset);
      rows.push_back(row);
    }
  }

  [[nodiscard]] std::int64_t split_rows() const {
    return std::ranges::count_if(rows, [](const Row& row) { return row.filled - row.margin > 1; });
  }

  [[nodiscard]] bool splits_most_rows() const {
    return separator != ' ' && 2 * split_rows() >= std::ssize(rows);
  }

  [[nodiscard]] bool splits_numbers() const {
    return std::ranges::any_of(rows, [](auto& row) { return row.cells > 1 && row.numbers > 0; });
  }

  /// The row of text right above the first numbers, if it is cut into several names.
  [[nodiscard]] const Row* split_header() const {
    const auto data = std::ranges::find_if(rows, &Row::numbers);
    if (data == rows.begin() || data == rows.end()) return nullptr;
    const Row& above = data[-1];
    return above.is_prose() && above.filled > 1 && above.touches(*data) ? &above : nullptr;
  }

  /// Whether its separator cuts a header and every row below alike, and the other's is not in that
  /// header. Then the other stands within cells, as in "0|1" or "3;4".
  [[nodiscard]] bool overrules(const Sample& other) const {
    const Row* header = split_header();
    if (header == nullptr || header->text.find(other.separator) != std::string_view::npos) {
      return false;
    }
    return std::all_of(header, rows.data() + rows.size(),
                       [&](const Row& row) { return row.cells == header->cells; });
  }

  [[nodiscard]] auto score() const {
    std::int64_t numbers = 0;
    for (const Row& row : rows) numbers += row.numbers;
    return std::tuple(std::ranges::count_if(rows, &Row::is_clean), splits_most_rows(), numbers);
  }
};

/// Unless a header decides, the separator that gives the most rows of nothing but numbers wins, and
/// then the one that gives the most numbers. On a tie, commas are decimal ones and spaces are text.
Sample best_sample(std::string_view text, std::int64_t offset) {
  Sample best(text, ',', offset);
  bool has_tabs = false;  // Then a space is within a cell, as in "1 234".
  for (const char separator : {'|', ';', '\t'}) {
    if (text.find(separator) == text.npos) continue;
    Sample sample(text, separator, offset);
    if (best.overrules(sample)) continue;
    // Bars are common within names, as in "gi|1234", but then not in the header too.
    if (separator == '|' && sample.split_rows() < best.split_rows() &&
        std::ranges::none_of(sample.rows, &Row::is_clean)) {
      continue;
    }
    has_tabs = separator == '\t' && sample.splits_most_rows();
    if (sample.overrules(best) || (sample.splits_numbers() && sample.score() >= best.score())) {
      best = std::move(sample);
    }
  }
  if (has_tabs || text.find_first_of(" \t") == text.npos) return best;
  Sample spaced(text, ' ', offset);
  return spaced.score() > best.score() ? spaced : best;
}

std::vector<std::string> names_in(std::string_view text, char separator) {
  std::vector<std::string> names;
  Scanner scanner(text, separator);
  for (scanner.next_row(); scanner.has_cell();) {
    std::string& name = names.emplace_back(scanner.next_cell());
    for (auto at = name.find("\"\""); at != name.npos; at = name.find("\"\"", at + 1)) {
      name.erase(at, 1);
    }
  }
  return names;
}

/// Tells the titles and headers from the rows of data.
class Finder {
 public:
  Finder(InputFile& file, Sample sample) : file_(file), rows_(std::move(sample.rows)) {
    table_.separator = sample.separator;
    const bool has_clean = std::ranges::any_of(rows_, &Row::is_clean);
    std::map<std::int64_t, int> votes;
    for (const Row& row : rows_) {
      if (has_clean ? !row.is_clean() : row.numbers == 0) continue;
      if (++votes[row.cells] >= votes[usual_cells_]) usual_cells_ = row.cells;
    }
    for (const Row& row : rows_) {
      if (row.cells == usual_cells_ && row.numbers > 0) {
        usual_filled_ = std::max(usual_filled_, row.filled);
      }
    }
  }

  Table all_columns() && {
    auto data = first_data_row();
    for (auto row = rows_.cbegin(); row != data; ++row) {
      if (!is_header(*row)) continue;
      std::vector<std::string> names = names_in(row->text, table_.separator);
      if (!table_.names.empty() && std::ranges::all_of(names, is_placeholder)) {
        data = row;
        break;
      }
      table_.names = std::move(names);
    }
    table_.starts_with_column_numbers = data == rows_.begin() && starts_with_column_numbers();
    if (data != rows_.begin() && table_.names.empty()) check_title(data);
    start_at(data);
    std::int64_t first = data->filled == 0 ? 0 : data->margin;
    std::int64_t end = std::max<std::int64_t>(data->filled, 1);
    for (std::int64_t k = 0; k < std::min(std::ssize(table_.names), data->cells); ++k) {
      if (table_.names[k].empty()) continue;
      first = std::min(first, k);
      end = std::max(end, k + 1);
    }
    for (std::int64_t k = first; k < end; ++k) table_.columns.push_back(k);
    return std::move(table_);
  }

  Table picked_columns(const std::string& picks) && {
    table_.picked = true;
    auto data = find_header(picks);
    while (data != rows_.end() && continues_header(data)) ++data;
    start_at(data);
    table_.has_labels = data->texts > 0;
    table_.starts_with_label = table_.has_labels && data->margin == 0 && !data->starts_with_number;
    if (std::ranges::max(table_.columns) >= data->cells) {
      fail_unlike_header(std::ssize(table_.names), *data);
    }
    return std::move(table_);
  }

 private:
  using At = std::vector<Row>::const_iterator;

  /// Whether it is as wide as the table. Either may have a separator at its end.
  [[nodiscard]] bool fits(const Row& row) const {
    return row.cells == usual_cells_ || row.filled == usual_filled_;
  }

  [[nodiscard]] bool is_header(const Row& row) const { return row.is_prose() && fits(row); }

  /// A row with both text and numbers is skipped only if it cannot be the table's: its width is
  /// another, or the header is still to come.
  [[nodiscard]] At first_data_row() const {
    const auto clean = std::ranges::find_if(rows_, &Row::is_clean);
    auto header = rows_.begin();
    for (auto row = rows_.begin(); row != clean && clean != rows_.end(); ++row) {
      if (is_header(*row)) header = row;
    }
    auto row = rows_.begin();
    for (; row != rows_.end() && (row->texts > 0 || (row->filled == 0 && row < header)); ++row) {
      const int signs = int(row < header) + int(!fits(*row)) + int(!row->starts_with_number);
      if (!row->is_prose() && signs < 2) break;
    }
    return row;
  }

  /// pandas writes ",0,1,2" above a table without names, or "0,1,2" without its index. The second
  /// stands out only above numbers with points. Other numbers, such as years, stand out by an empty
  /// corner above the index.
  [[nodiscard]] bool starts_with_column_numbers() const {
    if (rows_.size() < 2) return false;
    const std::vector<std::string> cells = names_in(rows_[0].text, table_.separator);
    if (cells.size() < 2) return false;
    const std::size_t first = cells[0].empty() ? 1 : 0;
    if (first == 1 && numbers_rows()) return true;
    for (std::size_t k = first; k < cells.size(); ++k) {
      if (cells[k] != std::to_string(k - first)) return false;
    }
    if (first == 1) return rows_[1].margin == 0;
    const auto has_point = [](const std::string& cell) { return cell.find('.') != cell.npos; };
    return std::ranges::all_of(names_in(rows_[1].text, table_.separator), has_point);
  }

  /// Whether the first cells count from 0, below the first row.
  [[nodiscard]] bool numbers_rows() const {
    for (std::size_t row = 1; row < rows_.size(); ++row) {
      if (names_in(rows_[row].text, table_.separator).at(0) != std::to_string(row - 1))
        return false;
    }
    return rows_.size() > 2;
  }

  void start_at(At data) {
    if (data == rows_.end()) fail("{}: it holds no numbers", file_.name());
    table_.start = data == rows_.begin() ? data->offset : data[-1].end();
    table_.cells = data->cells;
  }

  /// What stands right above the data, and is not as wide, may be the header of other columns.
  void check_title(At data) const {
    if (data == rows_.end() || table_.separator == ' ') return;
    const Row& title = data[-1];
    if (!title.is_prose() || !title.touches(*data)) return;
    if (title.filled > 1) fail_unlike_header(title.cells, *data);
    const auto is_one_number = [](const Row& row) { return is_number(row.text); };
    if (table_.separator == ',' && data->cells == 2 &&
        std::all_of(data, rows_.end(), is_one_number)) {
      fail_at(file_, {data->offset},
              fmt::format("{} is ambiguous: one number with a decimal comma, or two under a title; "
                          "write decimal points, or start the title with '#'",
                          in_quotes(data->text)));
    }
  }

  [[noreturn]] void fail_unlike_header(std::int64_t header_cells, const Row& data) const {
    fail_at(
        file_, {data.offset, std::min(header_cells, data.cells)},
        fmt::format("the row has {}, but the header has {}; if that is a title, start it with '#'",
                    counted(data.cells, "cell"), grouped(header_cells)));
  }

  /// Returns the row after the first header that has all the names. NumPy writes it as a comment.
  At find_header(const std::string& picks) {
    std::vector<std::string> likeliest;
    std::int64_t most_names = 0;
    const auto has_names = [&](const Row& row) {
      if (!fits(row) || row.texts == 0) return false;
      table_.names = names_in(row.text, table_.separator);
      if (row.is_prose() && row.texts > most_names) {
        likeliest = table_.names;
        most_names = row.texts;
      }
      return !pick(picks);
    };
    bool below_numbers = false;
    for (auto row = rows_.cbegin(); row != rows_.end(); ++row) {
      const Sample comment(row->comment, table_.separator, 0);
      if (!below_numbers && !comment.rows.empty() && has_names(comment.rows[0])) return row;
      if (row->is_clean() && fits(*row)) break;
      if ((row->is_prose() || !below_numbers) && has_names(*row)) return row + 1;
      below_numbers = below_numbers || (row->numbers > 0 && fits(*row));
    }
    if (likeliest.empty() && usual_cells_ == 0) fail("{}: it holds no numbers", file_.name());
    if (likeliest.empty()) fail("{}: it has no header, so there is no '{}'", file_.name(), picks);
    table_.names = likeliest;
    const std::string absent = *pick(picks);
    const std::vector<std::string_view> known(likeliest.begin(), likeliest.end());
    constexpr std::size_t most_listed = 12;
    fail("{}: there is no column '{}' (it has {}{}){}", file_.name(), absent,
         fmt::join(std::span(known).first(std::min(known.size(), most_listed)), ", "),
         known.size() > most_listed ? ", ..." : "", suggestion(absent, known));
  }

  /// Sets the columns, or returns the first name that the header lacks.
  std::optional<std::string> pick(const std::string& picks) {
    const std::vector<std::string>& names = table_.names;
    const bool is_one_name = !columns_named(picks).empty();
    table_.columns.clear();
    for (const std::string& name : is_one_name ? std::vector{picks} : names_in(picks, ',')) {
      const std::vector<std::int64_t> found = columns_named(name);
      if (found.empty()) return name;
      if (found.size() > 1 && names[found[0]] == names[found[1]]) {
        fail("{}: several columns are named '{}'; rename one", file_.name(), name);
      }
      if (found.size() > 1) {
        fail("{}: '{}' may be the column '{}' or '{}'; give its letter case", file_.name(), name,
             names[found[0]], names[found[1]]);
      }
      table_.columns.push_back(found[0]);
    }
    return table_.columns.empty() ? std::optional(picks) : std::nullopt;
  }

  /// Those of just that name, or else of that name in another letter case.
  [[nodiscard]] std::vector<std::int64_t> columns_named(const std::string& name) const {
    std::vector<std::int64_t> exact;
    std::vector<std::int64_t> alike;
    const std::string lower = lower_case(name);
    for (std::int64_t k = 0; k < std::ssize(table_.names); ++k) {
      if (table_.names[k] == name) exact.push_back(k);
      if (lower_case(table_.names[k]) == lower) alike.push_back(k);
    }
    return exact.empty() ? alike : exact;
  }

  /// A row of units has no number, and a word above the numbers of some column, picked or not. One
  /// with a date above the next row's date is data, as is one like "East,broken". A rule of dashes
  /// is not.
  [[nodiscard]] bool continues_header(At row) const {
    const auto data = std::find_if(row, rows_.end(), [](const Row& in) { return in.numbers > 0; });
    if (data == row) return false;
    if (data == rows_.end()) return row->is_prose();
    const std::vector<std::string> cells = names_in(row->text, table_.separator);
    const std::vector<std::string> below = names_in(data->text, table_.separator);
    const auto is_ruled = [](const std::string& cell) {
      return cell.size() > 1 && cell.find_first_not_of("-:") == cell.npos;
    };
    if (std::ranges::count_if(cells, is_ruled) == row->texts && row->texts > 0) return true;
    bool has_word = false;
    bool has_symbol = false;
    bool has_label = false;
    for (std::size_t k = 0; k < std::min(cells.size(), below.size()); ++k) {
      const std::string& cell = cells[k];
      if (is_placeholder(cell)) continue;
      if (is_number(below[k])) {
        if (may_be_flag(cell) || resembles_number(cell)) continue;
        (is_plain_word(cell) ? has_word : has_symbol) = true;
      } else if (resembles_number(below[k])) {
        if (resembles_number(cell)) return false;
      } else {
        has_label = has_label || !(cell.starts_with('(') || cell.starts_with('[') ||
                                   lower_case(cell).starts_with("unit"));
      }
    }
    return has_symbol || (has_word && !has_label);
  }

  InputFile& file_;
  const std::vector<Row> rows_;
  std::int64_t usual_cells_ = 0;
  std::int64_t usual_filled_ = 0;
  Table table_;
};

/// Where the text starts, after a byte order mark.
std::int64_t text_start(InputFile& file) {
  constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
  const std::string head = file.peek(0, 64);
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    fail("{}: it is UTF-16 text; pipe it through `iconv -f utf-16 -t utf-8`", file.name());
  }
  if (head.find('\0') != head.npos) fail("{}: it has a NUL byte, so it is no CSV", file.name());
  return head.starts_with(utf8_mark) ? std::ssize(utf8_mark) : 0;
}

}  // namespace

Table find_table(InputFile& file, const std::string& picks) {
  const std::int64_t start = text_start(file);
  for (std::int64_t bytes = least_sample_bytes;; bytes *= 2) {
    std::string text = file.peek(start, bytes);
    const bool is_all = start + bytes >= file.size();
    if (!is_all) text.resize(text.find_last_of("\r\n") + 1);
    Sample sample = best_sample(text, start);
    const auto numeric = std::ranges::count_if(sample.rows, &Row::numbers);
    const bool is_enough = numeric >= 3 || sample.rows.size() == most_sample_rows;
    if (!is_all && !is_enough && bytes < longest_row) continue;
    if (!is_all && sample.rows.empty()) {
      fail_at(file, {start}, fmt::format("no row ends within {}", size_text(longest_row)));
    }
    Finder finder(file, std::move(sample));
    return picks.empty() ? std::move(finder).all_columns()
                         : std::move(finder).picked_columns(picks);
  }
}

}  // namespace nxa::csv
