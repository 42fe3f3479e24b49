#include "formats/raw/raw.hpp"

#include <algorithm>
#include <utility>

#include "formats/elements/flat.hpp"
#include "formats/format/single_writer.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa {
namespace {

constexpr std::int64_t most_skipped = std::int64_t{1} << 60;

Message after_skipping(std::int64_t bytes) {
  return bytes > 0 ? compose(" after {}", Setting::skip) : "";
}

/// Nothing but the length can show that a dtype or shape is wrong, so bytes left over are an error.
void check_length(const InputFile& file, const ArrayInfo& info, std::int64_t skip) {
  if (file.size() - skip == info.stored_bytes) return;
  fail("{}: it has {} bytes{}, but {} {} takes {}; check {}, {} and {}", file.name(),
       file.size() - skip, after_skipping(skip), info.dtype, info.layout.shape(), info.stored_bytes,
       Setting::dtype, Setting::shape, Setting::skip);
}

/// A stream's length shows only at its end.
class MeasuredSource final : public FlatSource {
 public:
  MeasuredSource(std::shared_ptr<FlatSource> elements, std::function<void()> check)
      : FlatSource(elements->traits()), elements_(std::move(elements)), check_(std::move(check)) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    elements_->read_run(position, count, to);
  }

  void finish() override {
    elements_->finish();
    check_();
  }

 private:
  std::shared_ptr<FlatSource> elements_;
  std::function<void()> check_;
};

class RawReader final : public Reader {
 public:
  RawReader(std::shared_ptr<InputFile> file, const ReadOptions& options)
      : file_(std::move(file)), raw_(options.raw.value_or(RawLayout())) {
    if (!options.dtype) {
      fail("{}: a raw file does not tell its elements' type; give it as the INPUT, with {}",
           file_->name(), Setting::dtype);
    }
    if (raw_.skip < 0 || raw_.skip > most_skipped) {
      fail("{} takes a number of bytes, not {}", Setting::skip, raw_.skip);
    }
    const Dims shape = full_shape(*options.dtype);
    Dims order = all_axes(shape.size());
    if (raw_.fortran_order) std::ranges::reverse(order);
    info_ = {.dtype = *options.dtype,
             .layout = Layout(shape, dense_strides(shape, order)),
             .stored_bytes = bytes_of(*options.dtype, shape)};
    if (!file_->is_stream()) check_length(*file_, info_, raw_.skip);
  }

  Contents list(const std::string& name) override {
    return name.empty() ? Contents{.arrays = {info_}} : Contents();
  }

  std::optional<OpenArray> open(const std::string& name) override {
    if (!name.empty()) return std::nullopt;
    const FlatStorage storage{.offset = raw_.skip, .big_endian = raw_.big_endian, .packed = true};
    auto elements = flat_source(file_, {file_->name(), info_.dtype, info_.layout}, storage);
    auto check = [file = file_, info = info_, skip = raw_.skip] {
      check_length(*file, info, skip);
    };
    return OpenArray{info_, std::make_shared<MeasuredSource>(std::move(elements), check)};
  }

  void finish() override {
    file_->read_to_end();
    check_length(*file_, info_, raw_.skip);
  }

 private:
  static std::int64_t bytes_of(Dtype dtype, const Dims& shape) {
    return is_sub_byte(dtype) ? packed_bytes(dtype, product(shape))
                              : product(shape) * width_of(dtype);
  }

  /// With its -1 filled in, for which a stream is spooled.
  Dims full_shape(Dtype dtype) {
    Dims shape = raw_.shape;
    auto* open_extent = std::ranges::find(shape, -1);
    if (open_extent != shape.end()) {
      *open_extent = 1;
      file_->spool();
    }
    if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
      fail("{} {} has a negative extent other than a single -1", Setting::shape, raw_.shape);
    }
    check_shape(shape);
    if (!file_->is_stream() && file_->size() < raw_.skip) {
      fail("{}: it has only {} bytes, and {} is {}", file_->name(), file_->size(), Setting::skip,
           raw_.skip);
    }
    if (open_extent == shape.end()) return shape;

    const std::int64_t others = product(shape);
    const std::int64_t bytes = file_->size() - raw_.skip;
    *open_extent = others == 0 ? 0 : bytes * 8 / bits_of(dtype) / others;
    if (bytes_of(dtype, shape) != bytes) {
      fail("{}: its {} bytes{} do not fill {} {}; check {}, {} and {}", file_->name(), bytes,
           after_skipping(raw_.skip), dtype, raw_.shape, Setting::dtype, Setting::shape,
           Setting::skip);
    }
    return shape;
  }

  std::shared_ptr<InputFile> file_;
  RawLayout raw_;
  ArrayInfo info_;
};

void write_raw(const OutputFile& output, const ArraySpec& spec, const SingleWriter::Fill& fill) {
  fill(*flat_sink(output.file(), spec.dtype, spec.shape,
                  {.sequential = output.sequential(), .packed = true}));
}

}  // namespace

const Format raw_format{
    .name = "raw",
    .suffixes = {".raw", ".bin"},
    .open = [](const std::shared_ptr<InputFile>& file, const ReadOptions& options)
        -> std::unique_ptr<Reader> { return std::make_unique<RawReader>(file, options); },
    .create = [](const std::filesystem::path& path,
                 const WriteOptions& options) -> std::unique_ptr<Writer> {
      return std::make_unique<SingleWriter>(path, options, WriteStyle(), write_raw);
    },
    .sink_traits = [](const ArraySpec&) { return SinkTraits{}; },
};

}  // namespace nxa
