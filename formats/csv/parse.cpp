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
#include "kernels/cast.hpp"

namespace nxa::csv {
namespace {

/// A task parses this much text, and holds up to eight times as much of elements.
constexpr std::int64_t piece_bytes = 256 << 10;

/// Ends the attempt to read a table as integers.
struct NotAllIntegers : std::exception {};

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
  std::optional<std::int64_t> empty_row;
  std::optional<Sighting>
      total;  ///< The label of the last row, if that seems to add up the others.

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
    if (!empty_row) empty_row = later.empty_row;
    if (later.rows > 0) total = later.total;
    first_in_margin = std::min(first_in_margin, later.first_in_margin);
    last_in_margin = std::max(last_in_margin, later.last_in_margin);
  }
};

std::optional<Sighting> total_label(Scanner row) {
  for (std::int64_t column = 0; row.has_cell(); ++column) {
    const Place place{row.offset(), column};
    const std::string_view cell = row.next_cell();
    if (labels_total(cell)) return Sighting{place, std::string(cell)};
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
    std::int64_t last_row = scanner.offset();
    for (; scanner.next_row(); ++findings.rows) {
      last_row = scanner.offset();
      parse_row(scanner, findings);
      for (const std::int64_t column : table_.columns) values_.push_back(row_[column]);
    }
    findings.empty_row = scanner.empty_row();
    if (table_.picked) findings.total = total_label(scanner.back_at(last_row));
    const auto wide = std::as_bytes(std::span(values_));
    if (!narrows_) return wide;
    narrowed_.resize(values_.size() * width_of(attempt_.dtype));
    narrow_(wide.data(), narrowed_.data(), std::ssize(values_));
    return narrowed_;
  }

 private:
  static constexpr bool is_float = std::is_floating_point_v<Wide>;

  void parse_row(Scanner& scanner, Findings& findings) {
    const std::int64_t row_offset = scanner.offset();
    std::int64_t column = 0;
    for (; scanner.has_cell(); ++column) {
      const bool wanted = column < table_.cells && wanted_[column] != 0;
      const bool nothing_to_note = !narrows_ && (!is_float || findings.point.is_decimal);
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
            fmt::format("the row has {}, but those above it have {}", counted(column, "cell"),
                        grouped(table_.cells)));
  }

  Wide value_of(std::string_view cell, Place place, Findings& findings) {
    Wide value{};
    respell(cell, plain_);
    const std::errc error = read_plain(value);
    if (error != std::errc()) value = unusual_value(cell, error, place, findings);
    note_mark(cell, place, findings);
    if (narrows_ && !fits(value)) fail_to_fit(cell, place);
    return value;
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
    std::string advice;
    const bool is_grouped = cell.find_first_not_of("0123456789+-.,' \u00a0\u202f") == cell.npos &&
                            cell.find('-', 1) == cell.npos && resembles_number(cell);
    if (is_grouped) {
      advice = "; write it without separators between its thousands";
    } else if (!table_.picked && table_.names.size() > 1) {
      advice = fmt::format("; to leave the column out, pick the others by name, as in {}:A,B",
                           attempt_.file.path().native());
    }
    fail_at(attempt_.file, place, fmt::format("{} is not a number{}", in_quotes(cell), advice));
  }

  const Attempt& attempt_;
  const Table& table_;
  bool narrows_;
  CastKernel narrow_;
  std::vector<char> wanted_;
  std::vector<Wide> row_;
  std::vector<Wide> values_;
  std::vector<std::byte> narrowed_;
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
  Attempt attempt{file, table, options.dtype.value_or(Dtype::int64), options.dtype.has_value()};
  if (kind_of(attempt.dtype) == Kind::complex) {
    fail("{}: CSV holds real numbers, not {}", file.name(), attempt.dtype);
  }
  const int threads = with_defaults({.threads = options.threads}).threads;
  Findings findings;
  for (bool again = true; again;) {
    try {
      findings = Pass(attempt, to).run(threads);
      again = widen(table, findings);
    } catch (const NotAllIntegers&) {
      attempt.dtype = Dtype::float64;
    }
  }

  check_marks(file, table.separator, findings);
  if (const auto& large = findings.past_int64) {
    fail_at(file, large->place,
            compose("int64 cannot hold {}; give {} uint64 or {} float64", in_quotes(large->cell),
                    Setting::dtype, Setting::dtype));
  }
  if (findings.empty_row && options.warn) {
    options.warn(fmt::format("{}: rows of only empty cells are left out; write NA to keep one",
                             place_text(file, {*findings.empty_row})));
  }
  if (findings.total && options.warn) {
    options.warn(fmt::format("{}: the row {} is read as data; to leave it out, start it with '#'",
                             place_text(file, findings.total->place),
                             in_quotes(findings.total->cell)));
  }
  Numbers numbers{attempt.dtype, {findings.rows}};
  if (table.columns.size() > 1) numbers.shape.push_back(std::ssize(table.columns));
  return numbers;
}

}  // namespace nxa::csv
