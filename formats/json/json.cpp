#include "formats/json/json.hpp"

#include <algorithm>

#include "formats/elements/text_sink.hpp"
#include "formats/format/single_writer.hpp"

namespace nxa {
namespace {

void write_text(const File& file, std::string_view text) {
  file.write(std::as_bytes(std::span(text)));
}

/// What follows an element, as TextSink takes it: ", ", "], [", "]]\n".
std::vector<std::string> brackets(int rank) {
  std::vector<std::string> after(rank + 1);
  for (int ends = 0; ends <= rank; ++ends) {
    after[ends] = std::string(ends, ']') + (ends == rank ? "\n" : ", " + std::string(ends, '['));
  }
  return after;
}

/// An array without elements is an empty list for each index of the axes before its first empty
/// one.
void write_empty_lists(const File& file, const Dims& shape) {
  constexpr std::size_t buffer_bytes = 256 << 10;
  const std::vector<std::string> after = brackets(shape.size());
  Dims index = Dims::filled(shape.size(), 0);
  std::string text;
  for (std::int64_t left = product(shape); left > 0; --left) {
    text.append("[]").append(after[step_and_count_ends(index, shape)]);
    if (text.size() < buffer_bytes && left > 1) continue;
    write_text(file, text);
    text.clear();
  }
}

void write_json(const OutputFile& output, const ArraySpec& spec, const SingleWriter::Fill& fill) {
  const Dims filled(spec.shape.begin(), std::ranges::find(spec.shape, 0));
  write_text(output.file(), std::string(filled.size(), '['));
  if (filled != spec.shape) write_empty_lists(output.file(), filled);
  TextSink sink(output.file(), spec.shape, NumberStyle::json, brackets(spec.shape.size()));
  fill(sink);
}

}  // namespace

const Format json_format{
    .name = "json",
    .suffixes = {".json"},
    .create = [](const std::filesystem::path& path,
                 const WriteOptions& options) -> std::unique_ptr<Writer> {
      return std::make_unique<SingleWriter>(path, options, WriteStyle{.text = true}, write_json);
    },
    .sink_traits = [](const ArraySpec&) { return SinkTraits{.sequential = true}; },
    .twin = TextSink::twin,
};

}  // namespace nxa
