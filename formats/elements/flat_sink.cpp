#include "engine/packed_runs.hpp"
#include "formats/elements/flat.hpp"
#include "formats/elements/twin.hpp"
#include "formats/storage/shared_file.hpp"

namespace nxa {
namespace {

/// Its runs share no byte, so that each rank of a team can write its own.
class ByteSink final : public FlatSink, public Twin {
 public:
  ByteSink(const File& file, Dtype dtype, const Dims& shape, FlatTarget target,
           std::unique_ptr<File> own = {})
      : FlatSink(shape, target.sequential),
        file_(file),
        offset_(target.offset),
        dtype_(dtype),
        shape_(shape),
        own_(std::move(own)) {}

  void write_run(std::int64_t position, std::int64_t count, std::byte* values) override {
    const int width = width_of(dtype_);
    const std::span bytes(values, std::size_t(count * width));
    if (traits().sequential) {
      file_.write(bytes);
    } else {
      file_.write_at(offset_ + position * width, bytes);
    }
  }

  std::optional<TwinTerms> terms() const override {
    const std::optional<std::string> path = traits().sequential ? std::nullopt : shared_path(file_);
    if (!path) return std::nullopt;
    return TwinTerms{true, packed(*path, file_.name(), dtype_, shape_, offset_)};
  }

  void connect(const Mail& mail) override { sharing_.emplace(file_, mail.rank); }

  std::string hand_in() override {
    sharing_.value().finish();
    return "";
  }

 private:
  const File& file_;
  std::int64_t offset_;
  Dtype dtype_;
  Dims shape_;
  std::unique_ptr<File> own_;
  std::optional<FileSharing> sharing_;
};

class PackedSink final : public FlatSink {
 public:
  PackedSink(const File& file, Dtype dtype, const Dims& shape, FlatTarget target)
      : FlatSink(shape, target.sequential),
        writer_(file, dtype, product(shape), target.offset, target.sequential) {}

  void write_run(std::int64_t position, std::int64_t count, std::byte* values) override {
    writer_.write(position, count, values);
  }

 private:
  PackedWriter writer_;
};

}  // namespace

std::unique_ptr<FlatSink> flat_sink(const File& file, Dtype dtype, const Dims& shape,
                                    FlatTarget target) {
  const bool packed = target.packed && is_sub_byte(dtype);
  const std::int64_t size = product(shape);
  if (!target.sequential) {
    file.reserve(target.offset + (packed ? packed_bytes(dtype, size) : size * width_of(dtype)));
  }
  if (packed) return std::make_unique<PackedSink>(file, dtype, shape, target);
  return std::make_unique<ByteSink>(file, dtype, shape, target);
}

std::unique_ptr<Sink> flat_twin(Cargo& terms) {
  std::string path;
  std::string name;
  Dtype dtype{};
  Dims shape;
  FlatTarget target;
  terms(path, name, dtype, shape, target.offset);
  auto own = std::make_unique<File>(open_shared(path, name, O_WRONLY));
  const File& file = *own;
  return std::make_unique<ByteSink>(file, dtype, shape, target, std::move(own));
}

}  // namespace nxa
