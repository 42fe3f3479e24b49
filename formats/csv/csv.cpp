#include "formats/csv/csv.hpp"

#include <sys/mman.h>

#include <utility>

#include "base/names.hpp"
#include "formats/csv/columns.hpp"
#include "formats/csv/parse.hpp"
#include "formats/csv/rows.hpp"
#include "formats/elements/spooled_source.hpp"
#include "formats/elements/text_sink.hpp"
#include "formats/format/single_writer.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa {
namespace {

/// The elements of text up to this size stay in memory.
constexpr std::int64_t small_text_bytes = 256 << 10;

/// Text tells its shape only at its end, so it is parsed whole, once, into a file of elements.
class CsvReader final : public Reader {
 public:
  CsvReader(std::shared_ptr<InputFile> file, ReadOptions options)
      : file_(std::move(file)), options_(std::move(options)) {
    file_->spool();
  }

  Contents list(const std::string& name) override {
    if (options_.list_only && name.empty()) {
      if (std::optional<Contents> columns = csv::list_columns(*file_, options_)) return *columns;
    }
    return {.arrays = {open(name)->info}};
  }

  std::optional<OpenArray> open(const std::string& name) override {
    if (parsed_ && parsed_->info.name == name) return parsed_;
    csv::Table table = csv::find_table(*file_, name);
    std::vector<std::string> header;
    for (const std::int64_t column : table.columns) {
      if (column < std::ssize(table.names)) header.push_back(table.names[column]);
    }
    const auto elements = options_.list_only ? nullptr : std::make_shared<File>(make_spool());
    const auto [dtype, shape] =
        csv::parse_table(*file_, std::move(table), options_, elements.get());
    const SourceTraits traits{label_of(file_->name(), name), dtype, Layout(shape)};
    parsed_ = {{.name = name,
                .dtype = dtype,
                .layout = traits.layout,
                .stored_bytes = file_->size(),
                .header = std::move(header)},
               std::make_shared<SpooledSource>(traits, elements, 0)};
    return parsed_;
  }

 private:
  [[nodiscard]] File make_spool() const {
    if (file_->size() > small_text_bytes) return File::temporary();
    const int descriptor = memfd_create("csv", MFD_CLOEXEC);
    File memory(descriptor, file_->name());
    if (descriptor < 0) memory.fail_to("hold its numbers");
    return memory;
  }

  std::shared_ptr<InputFile> file_;
  ReadOptions options_;
  std::optional<OpenArray> parsed_;
};

void write_csv(const OutputFile& output, const ArraySpec& spec, const SingleWriter::Fill& fill) {
  const std::string& name = output.file().name();
  if (kind_of(spec.dtype) == Kind::complex) {
    fail("{}: CSV holds real numbers, not {}; take real, imag or abs, or write JSON", name,
         spec.dtype);
  }
  if (spec.shape.size() > 2) {
    fail("{}: CSV holds up to 2 axes, not shape {}; use reshape(-1, {}), or write JSON", name,
         spec.shape, spec.shape.back());
  }
  std::vector<std::string> after(spec.shape.size() + 1, "\n");
  if (spec.shape.size() == 2) after[0][0] = csv::separator_for(name);
  TextSink sink(output.file(), spec.shape, NumberStyle::csv, after);
  fill(sink);
}

}  // namespace

const Format csv_format{
    .name = "csv",
    .suffixes = {".csv", ".tsv", ".txt"},
    .open = [](const std::shared_ptr<InputFile>& file, const ReadOptions& options)
        -> std::unique_ptr<Reader> { return std::make_unique<CsvReader>(file, options); },
    .create = [](const std::filesystem::path& path,
                 const WriteOptions& options) -> std::unique_ptr<Writer> {
      return std::make_unique<SingleWriter>(path, options, WriteStyle{.text = true}, write_csv);
    },
    .sink_traits = [](const ArraySpec&) { return SinkTraits{.sequential = true}; },
    .twin = TextSink::twin,
};

}  // namespace nxa
