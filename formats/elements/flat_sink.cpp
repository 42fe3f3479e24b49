#include <algorithm>
#include <mutex>
#include <vector>

#include "formats/elements/flat.hpp"
#include "formats/elements/twin.hpp"
#include "formats/storage/shared_file.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

class ByteSink : public FlatSink {
 public:
  ByteSink(const File& file, Dtype dtype, const Dims& shape, FlatTarget target)
      : FlatSink(shape, target.sequential), file_(file), offset_(target.offset), dtype_(dtype) {}

  void write_run(std::int64_t position, std::int64_t count, std::byte* values) override {
    const int width = width_of(dtype_);
    put(position * width, {values, std::size_t(count * width)});
  }

 protected:
  void put(std::int64_t byte, std::span<const std::byte> bytes) const {
    if (traits().sequential) {
      file_.write(bytes);
    } else {
      file_.write_at(offset_ + byte, bytes);
    }
  }

  const File& file_;
  std::int64_t offset_;
  Dtype dtype_;
};

/// Its runs share no byte, so that each rank of a team can write its own.
class WholeByteSink final : public ByteSink, public Twin {
 public:
  WholeByteSink(const File& file, Dtype dtype, const Dims& shape, FlatTarget target,
                std::unique_ptr<File> own = {})
      : ByteSink(file, dtype, shape, target), shape_(shape), own_(std::move(own)) {}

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
  Dims shape_;
  std::unique_ptr<File> own_;
  std::optional<FileSharing> sharing_;
};

class PackedSink final : public ByteSink {
 public:
  PackedSink(const File& file, Dtype dtype, const Dims& shape, FlatTarget target)
      : ByteSink(file, dtype, shape, target),
        size_(product(shape)),
        bits_(bits_of(dtype)),
        per_byte_(8 / bits_) {}

  void write_run(std::int64_t position, std::int64_t count, std::byte* values) override {
    const std::int64_t head = std::min(count, (per_byte_ - position % per_byte_) % per_byte_);
    const std::int64_t body = (count - head) / per_byte_ * per_byte_;
    write_in_byte(position, head, values);
    if (body > 0) {
      std::vector<std::byte> packed(body / per_byte_);
      pack_elements(values + head, 0, body, bits_, packed.data());
      put((position + head) / per_byte_, packed);
    }
    write_in_byte(position + head + body, count - head - body, values + head + body);
  }

 private:
  /// Writes elements that share their byte with another run's.
  void write_in_byte(std::int64_t position, std::int64_t count, const std::byte* values) {
    if (count == 0) return;
    const std::scoped_lock lock(edge_mutex_);
    const std::int64_t byte = position / per_byte_;
    const std::int64_t end = position + count;
    if (!traits().sequential) file_.read_at(offset_ + byte, {&edge_, 1});
    pack_elements(values, position % per_byte_, count, bits_, &edge_);
    if (traits().sequential && end % per_byte_ != 0 && end != size_) return;
    put(byte, {&edge_, 1});
    edge_ = {};
  }

  std::int64_t size_;
  int bits_;
  int per_byte_;
  std::mutex edge_mutex_;
  std::byte edge_{};  // Waits here for the next run, in a stream.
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
  return std::make_unique<WholeByteSink>(file, dtype, shape, target);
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
  return std::make_unique<WholeByteSink>(file, dtype, shape, target, std::move(own));
}

}  // namespace nxa
