#include "formats/csv/parse.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <limits>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "engine/execute.hpp"
#include "formats/csv/cell.hpp"
#include "formats/csv/records.hpp"
#include "formats/csv/row_numbers.hpp"
#include "kernels/cast.hpp"

namespace nxa::csv {
namespace {

/// A task parses this much text, and holds up to eight times as much of elements.
constexpr std::int64_t piece_bytes = 256 << 10;

/// Ends the attempt to read a table as integers.
struct NotAllIntegers : std::exception {};

/// Ends the attempt to read it without a mark between thousands.
struct HasThousands : std::exception {
  explicit HasThousands(char found) : mark(found) {}
  char mark;
};

struct Sighting {
  Place place;
  std::string cell;
};

/// What a file's numbers show of the point, or of the comma.
struct MarkUse {
  std::optional<Sighting> first;
  bool is_decimal = false;  ///< Whether it cannot set off thousands in one of them.
};

/// What only all the rows together decide.
struct Findings {
  std::int64_t rows = 0;
  MarkUse point;
  MarkUse comma;
  std::optional<Sighting> past_int64;
  std::optional<Hole> hole;
  std::optional<Sighting> total;  ///< The label of a row that seems to add up others.

  std::int64_t last_row = 0;  ///< Where the last one that is read starts.

  /// Where a piece's first row starts and its last one ends, unless that row is skipped.
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> end;
  bool has_rows = false;  ///< Skipped or not.

  /// The first and last cell in the margin that was not empty.
  std::int64_t first_in_margin = std::numeric_limits<std::int64_t>::max();
  std::int64_t last_in_margin = -1;

  void add(const Findings& later) {
    rows += later.rows;
    for (const auto mark : {&Findings::point, &Findings::comma}) {
      if (!(this->*mark).first) (this->*mark).first = (later.*mark).first;
      (this->*mark).is_decimal |= (later.*mark).is_decimal;
    }
    if (!past_int64) past_int64 = later.past_int64;
    if (!hole) hole = later.hole;
    if (!total) total = later.total;
    if (later.rows > 0) last_row = later.last_row;
    if (later.has_rows) end = later.end;
    first_in_margin = std::min(first_in_margin, later.first_in_margin);
    last_in_margin = std::max(last_in_margin, later.last_in_margin);
  }
};

std::optional<Sighting> total_label(Scanner row, bool is_last_row) {
  for (std::int64_t column = 0; row.has_cell(); ++column) {
    const Place place{row.offset(), column};
    const std::string_view cell = row.next_cell();
    if (labels_total(cell, is_last_row)) return Sighting{place, std::string(cell)};
    if (!cell.empty()) break;
  }
  return std::nullopt;
}

/// One reading of a table, as one dtype.
struct Attempt {
  InputFile& file;
  const Table& table;
  Dtype dtype;
  bool dtype_is_given;
  std::vector<std::int64_t> skipped;  ///< The offsets of the rows to leave out, in order.
  char thousands = 0;                 ///< The mark that sets them off, if any.

  [[nodiscard]] bool skips(std::int64_t row) const {
    return std::ranges::binary_search(skipped, row);
  }

  /// An empty line can be a missing value only in a single column. Where rows have labels, one
  /// without any is no record.
  [[nodiscard]] std::optional<Hole> hole_between(std::string_view gap, std::int64_t offset) const {
    if (gap.size() <= 1 || table.has_labels) return std::nullopt;
    return hole_in(gap, offset, table.separator, /*empty_lines_count=*/table.cells == 1);
  }
};

/// Parses pieces of text, one after another, on one thread.
class PieceParser {
 public:
  virtual ~PieceParser() = default;

  /// Returns the elements, which last until the next call.
  virtual std::span<const std::byte> parse(Scanner scanner, Findings& findings) = 0;
};

/// Reads cells as `Wide`, whose dtype is `wide`, and then casts them.
template <class Wide>
class ParserOf final : public PieceParser {
 public:
  ParserOf(const Attempt& attempt, Dtype wide)
      : attempt_(attempt),
        table_(attempt.table),
        narrows_(attempt.dtype != wide),
        narrow_(wide, attempt.dtype, Overflow::warn),
        wanted_(table_.cells),
        row_(table_.cells) {
    for (const std::int64_t column : table_.columns) wanted_[column] = 1;
  }

  std::span<const std::byte> parse(Scanner scanner, Findings& findings) override {
    values_.clear();
    const std::int64_t first_offset = scanner.offset();
    while (next_row(scanner)) {
      const std::int64_t start = scanner.offset();
      const bool is_first = !std::exchange(findings.has_rows, true);
      const std::optional<std::int64_t> end_above = std::exchange(findings.end, std::nullopt);
      if (attempt_.skips(start)) {
        scanner.skip_row();
        continue;
      }
      if (is_first) findings.start = start;
      if (end_above && !findings.hole) {
        findings.hole = attempt_.hole_between(scanner.between(*end_above, start), *end_above);
      }
      // At the top, it may as well be the name of an item.
      if (table_.picked && !findings.total && (!is_first || first_offset != table_.start)) {
        findings.total = total_label(scanner.back_at(start), /*is_last_row=*/false);
      }
      parse_row(scanner, findings);
      for (const std::int64_t column : table_.columns) values_.push_back(row_[column]);
      ++findings.rows;
      findings.last_row = start;
      findings.end = scanner.offset();
    }
    const auto wide = std::as_bytes(std::span(values_));
    if (!narrows_) return wide;
    narrowed_.resize(values_.size() * width_of(attempt_.dtype));
    narrow_(wide.data(), narrowed_.data(), std::ssize(values_));
    return narrowed_;
  }

 private:
  static constexpr bool is_float = std::is_floating_point_v<Wide>;

  bool next_row(Scanner& scanner) const {
    const bool has_row = scanner.next_row();
    if (table_.starts_with_label && !scanner.comment().empty()) refuse_row_in_comment(scanner);
    return has_row;
  }

  /// Labels such as "#12" and "#ff0000" start as comments do.
  void refuse_row_in_comment(const Scanner& scanner) const {
    const std::string_view comment = scanner.comment();
    const std::size_t digits = comment.find_first_not_of("0123456789abcdefABCDEF");
    if (digits == 0 || digits == comment.npos || comment[digits] != table_.separator) return;
    Scanner row(comment, table_.separator);
    std::int64_t column = 0;
    for (row.next_row(); row.has_cell(); ++column) {
      const bool is_value = is_number(row.next_cell());
      if (column >= table_.cells || (wanted_[column] != 0 && !is_value)) return;
    }
    if (column < table_.cells) return;
    fail_at(attempt_.file, {scanner.offset_of(comment)},
            fmt::format("{} may be a label or start a comment; put a label in quotes, or a space "
                        "after a comment's '#'",
                        in_quotes(fmt::format("#{}", comment.substr(0, digits)))));
  }

  void parse_row(Scanner& scanner, Findings& findings) {
    const std::int64_t row_offset = scanner.offset();
    std::int64_t column = 0;
    for (; scanner.has_cell(); ++column) {
      const bool wanted = column < table_.cells && wanted_[column] != 0;
      const bool nothing_to_note =
          !narrows_ && attempt_.thousands != '.' && (!is_float || findings.point.is_decimal);
      if (wanted && nothing_to_note && scanner.next_number(row_[column])) continue;

      const Place place{scanner.offset(), column};
      const std::string_view cell = scanner.next_cell();
      if (scanner.open_quote()) fail_at(attempt_.file, place, "the quote is never closed");
      if (wanted) {
        row_[column] = value_of(cell, place, findings);
      } else if (!cell.empty() && !table_.picked) {
        findings.first_in_margin = std::min(findings.first_in_margin, column);
        findings.last_in_margin = std::max(findings.last_in_margin, column);
      }
    }
    if (column == table_.cells) return;
    fail_at(attempt_.file, {row_offset, std::min(column, table_.cells)},
            compose("the row has {}, but those above it have {}; if it is no data, {}",
                    counted(column, "cell"), grouped(table_.cells),
                    how_to_skip(attempt_.file, table_, row_offset)));
  }

  Wide value_of(std::string_view cell, Place place, Findings& findings) {
    Wide value{};
    if (attempt_.thousands != 0) cell = without_thousands(cell, place);
    respell(cell, plain_);
    const std::errc error = read_plain(value);
    if (error != std::errc()) value = unusual_value(cell, error, place, findings);
    note_mark(cell, place, findings);
    if (narrows_ && !fits(value)) fail_to_fit(cell, place);
    if (is_float && !attempt_.dtype_is_given && is_rounded_integer(plain_, double(value))) {
      fail_at(attempt_.file, place,
              compose("the table is not all integers, and float64 would change {}; pick the column "
                      "by itself, "
                      "or give {} float64 to round it",
                      in_quotes(cell), Setting::dtype));
    }
    return value;
  }

  std::string_view without_thousands(std::string_view cell, Place place) {
    if (cell.find(attempt_.thousands) == cell.npos) return cell;
    if (ungroup(cell, attempt_.thousands, digits_)) return digits_;
    if (!is_number(cell)) return cell;
    fail_at(attempt_.file, place,
            fmt::format("{} is ambiguous: elsewhere '{}' sets off thousands; write every number "
                        "with the same decimal mark",
                        in_quotes(cell), attempt_.thousands));
  }

  template <class Number>
  std::errc read_plain(Number& number) const {
    const char* end = plain_.data() + plain_.size();
    const auto [stop, error] = std::from_chars(plain_.data(), end, number);
    return stop == end ? error : std::errc::invalid_argument;
  }

  /// Of a cell that is not plainly a `Wide`.
  Wide unusual_value(std::string_view cell, std::errc error, Place place, Findings& findings) {
    if (kind_of(attempt_.dtype) == Kind::boolean) {
      if (const std::optional<bool> value = boolean_in(cell)) return *value;
    }
    long double number = std::numeric_limits<long double>::quiet_NaN();
    if (is_missing(cell)) {
      if constexpr (is_float) return Wide(number);
    } else if (read_plain(number) == std::errc::invalid_argument) {
      if (const char mark = thousands_mark(cell); mark != 0 && attempt_.thousands == 0) {
        throw HasThousands(mark);
      }
      fail_on_text(cell, place);
    }
    if constexpr (is_float) {
      if (std::abs(number) < 1) return Wide(number);
    } else if (!attempt_.dtype_is_given) {
      if (error != std::errc::result_out_of_range) throw NotAllIntegers();
      if (!findings.past_int64) findings.past_int64 = {place, std::string(cell)};
      return 0;
    } else if (number == std::trunc(number) && std::abs(number) <= 0x1p53L &&
               (number >= 0 || std::is_signed_v<Wide>)) {
      return Wide(number);
    }
    fail_to_fit(cell, place);
  }

  static void note_mark(std::string_view cell, Place place, Findings& findings) {
    const auto* mark = std::ranges::find_if(cell, [](char c) { return c == '.' || c == ','; });
    if (mark == cell.end()) return;
    MarkUse& use = *mark == '.' ? findings.point : findings.comma;
    if (!use.first) use.first = {place, std::string(cell)};
    use.is_decimal = use.is_decimal || !may_be_grouped(cell);
  }

  [[nodiscard]] bool fits(Wide value) const {
    if (kind_of(attempt_.dtype) == Kind::boolean) return value == 0 || value == 1;
    alignas(8) std::array<std::byte, 8> narrowed{};
    return !narrow_(reinterpret_cast<const std::byte*>(&value), narrowed.data(), 1);
  }

  [[noreturn]] void fail_to_fit(std::string_view cell, Place place) const {
    fail_at(attempt_.file, place,
            fmt::format("{} cannot hold {}", attempt_.dtype,
                        cell.empty() ? "an empty cell" : in_quotes(cell)));
  }

  [[noreturn]] void fail_on_text(std::string_view cell, Place place) const {
    Message advice;
    const bool is_grouped = cell.find_first_not_of("0123456789+-.,' \u00a0\u202f") == cell.npos &&
                            cell.find('-', 1) == cell.npos && resembles_number(cell);
    if (is_grouped) {
      advice = "; write it without separators between its thousands";
    } else if (labels_total(cell, /*is_last_row=*/true) || is_placeholder(cell) || table_.picked ||
               table_.cells == 1) {
      advice =
          compose("; if the row is no data, {}", how_to_skip(attempt_.file, table_, place.offset));
    } else if (table_.names.size() > 1) {
      advice = fmt::format("; to leave the column out, pick the others by name, as in {}:A,B",
                           attempt_.file.path().native());
    }
    fail_at(attempt_.file, place, compose("{} is not a number{}", in_quotes(cell), advice));
  }

  const Attempt& attempt_;
  const Table& table_;
  bool narrows_;
  CastKernel narrow_;
  std::vector<char> wanted_;
  std::vector<Wide> row_;
  std::vector<Wide> values_;
  std::vector<std::byte> narrowed_;
  std::string digits_;
  std::string plain_;
};

std::unique_ptr<PieceParser> make_parser(const Attempt& attempt) {
  const Dtype dtype = attempt.dtype;
  if (dtype == Dtype::float32) return std::make_unique<ParserOf<float>>(attempt, dtype);
  if (dtype == Dtype::uint64) return std::make_unique<ParserOf<std::uint64_t>>(attempt, dtype);
  if (kind_of(dtype) == Kind::floating) {
    return std::make_unique<ParserOf<double>>(attempt, Dtype::float64);
  }
  return std::make_unique<ParserOf<std::int64_t>>(attempt, Dtype::int64);
}

/// Tasks take their text in turn, parse side by side, and then report in turn: so the elements are
/// in order, and the first mistake in the file is the one that is told.
class Pass {
 public:
  Pass(const Attempt& attempt, const File* to)
      : attempt_(attempt), to_(to), text_offset_(attempt.table.start) {}

  Findings run(int threads) && {
    const std::int64_t tasks = ceil_div(attempt_.file.size() - text_offset_, piece_bytes);
    const auto make_runner = [&]() -> TaskRunner {
      return [this, parser = std::shared_ptr(make_parser(attempt_)),
              text = std::string()](std::int64_t task) mutable { run_task(task, *parser, text); };
    };
    run_tasks(tasks, int(std::min<std::int64_t>(threads, tasks)), make_runner, [&] {
      reading_.close();
      reporting_.close();
    });
    return std::move(findings_);
  }

 private:
  void run_task(std::int64_t task, PieceParser& parser, std::string& text) {
    const Table& table = attempt_.table;
    reading_.enter(task);
    const std::int64_t offset = text_offset_;
    const std::int64_t bytes = table.start + (task + 1) * piece_bytes - offset;
    text.clear();
    if (bytes > 0) read_rows(attempt_.file, table.separator, offset, bytes, text);
    text_offset_ += std::ssize(text);
    reading_.leave(task);

    Findings findings;
    std::span<const std::byte> elements;
    try {
      elements = parser.parse({text, table.separator, offset}, findings);
    } catch (...) {
      reporting_.enter(task);
      throw;
    }
    reporting_.enter(task);
    if (const auto end = findings_.end; end && findings.start && !findings_.hole) {
      findings_.hole =
          attempt_.hole_between(attempt_.file.peek(*end, *findings.start - *end), *end);
    }
    findings_.add(findings);
    const std::int64_t position = std::exchange(written_, written_ + std::ssize(elements));
    reporting_.leave(task);
    if (to_ != nullptr) to_->write_at(position, elements);
  }

  const Attempt& attempt_;
  const File* to_;
  Turnstile reading_;
  std::int64_t text_offset_;
  Turnstile reporting_;
  Findings findings_;
  std::int64_t written_ = 0;
};

/// Between semicolons a decimal comma is usual, and elsewhere a point. The other mark must prove
/// that it does not set off thousands.
void check_marks(InputFile& file, char separator, const Findings& findings) {
  const bool comma_is_usual = separator == ';';
  const MarkUse& usual = comma_is_usual ? findings.comma : findings.point;
  const MarkUse& other = comma_is_usual ? findings.point : findings.comma;
  if (!other.first) return;
  const std::string_view mark = comma_is_usual ? "point" : "comma";
  if (usual.first) {
    fail_at(file, other.first->place,
            fmt::format("{} is ambiguous: it has a {}, unlike {}; write every number with the same "
                        "decimal mark, and none between thousands",
                        in_quotes(other.first->cell), mark, in_quotes(usual.first->cell)));
  }
  if (other.is_decimal) return;
  fail_at(file, other.first->place,
          fmt::format("{} is ambiguous: its {} may be a decimal one or set off thousands; add a 0 "
                      "at the end of one such number, or take those {}s out",
                      in_quotes(other.first->cell), mark, mark));
}

/// "1,200" beside "30.5".
bool commas_set_off_thousands(char separator, const Findings& findings) {
  return separator != ';' && findings.point.is_decimal && findings.comma.first &&
         !findings.comma.is_decimal;
}

void refuse_column_numbers(const Attempt& attempt) {
  const std::int64_t first = attempt.table.start;
  if (!attempt.table.starts_with_column_numbers || attempt.skips(first)) return;
  fail_at(attempt.file, {first},
          compose("the row seems to number the columns, as pandas does; {}, or if it is data, put "
                  "a header above it",
                  how_to_skip(attempt.file, attempt.table, first)));
}

void refuse_totals(const Attempt& attempt, const Findings& findings) {
  std::optional<Sighting> total = findings.total;
  if (!total && attempt.table.picked && findings.rows > 0) {
    std::string text;
    read_rows(attempt.file, attempt.table.separator, findings.last_row, 1, text);
    Scanner row(text, attempt.table.separator, findings.last_row);
    total = total_label(row.back_at(findings.last_row), /*is_last_row=*/true);
  }
  if (!total) return;
  fail_at(attempt.file, total->place,
          compose("the row {} seems to add up others; {}, or if it is data, rename it",
                  in_quotes(total->cell),
                  how_to_skip(attempt.file, attempt.table, total->place.offset)));
}

/// Takes in the part of the margin that held something. Returns whether there was any.
bool widen(Table& table, const Findings& findings) {
  if (findings.last_in_margin < 0) return false;
  const std::int64_t first = std::min(table.columns.front(), findings.first_in_margin);
  table.columns.resize(std::max(table.columns.back(), findings.last_in_margin) + 1 - first);
  std::iota(table.columns.begin(), table.columns.end(), first);
  return true;
}

}  // namespace

Numbers parse_table(InputFile& file, Table table, const ReadOptions& options, const File* to) {
  const Dtype first_dtype = options.dtype.value_or(Dtype::int64);
  Attempt attempt{file, table, first_dtype, options.dtype.has_value(),
                  offsets_of_rows(file, table, options.skip_rows)};
  refuse_column_numbers(attempt);
  if (kind_of(attempt.dtype) == Kind::complex) {
    fail("{}: CSV holds real numbers, not {}", file.name(), attempt.dtype);
  }
  const int threads = with_defaults({.threads = options.threads}).threads;
  Findings findings;
  for (bool again = true; again;) {
    try {
      findings = Pass(attempt, to).run(threads);
      if (attempt.thousands == 0 && commas_set_off_thousands(table.separator, findings))
        throw HasThousands(',');
      again = widen(table, findings);
    } catch (const NotAllIntegers&) {
      attempt.dtype = Dtype::float64;
    } catch (const HasThousands& found) {
      attempt.thousands = found.mark;
      attempt.dtype = first_dtype;
    }
  }

  check_marks(file, table.separator, findings);
  if (const auto& large = findings.past_int64) {
    fail_at(file, large->place,
            compose("int64 cannot hold {}; give {} uint64 or {} float64", in_quotes(large->cell),
                    Setting::dtype, Setting::dtype));
  }
  refuse_totals(attempt, findings);
  if (const auto& hole = findings.hole) {
    fail_at(file, {hole->offset},
            fmt::format(
                "the {} may stand for missing values or for nothing; write NA in it, or remove it",
                hole->has_separators ? "row of empty cells" : "empty line"));
  }
  Numbers numbers{attempt.dtype, {findings.rows}};
  if (table.columns.size() > 1) numbers.shape.push_back(std::ssize(table.columns));
  return numbers;
}

}  // namespace nxa::csv
