#include "formats/safetensors/tensor_file.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "formats/elements/flat.hpp"

namespace nxa::safetensors {
namespace {

/// Past this, a write of its own costs a tensor less than a copy.
constexpr std::int64_t largest_batched_tensor = 32 << 10;
constexpr std::int64_t largest_batch = 112 << 10;

class BatchSink final : public FlatSink {
 public:
  BatchSink(WriteBatch& batch, std::int64_t offset, Dtype dtype, const Dims& shape, bool sequential)
      : FlatSink(shape, sequential), batch_(batch), offset_(offset), width_(width_of(dtype)) {}

  void write_run(std::int64_t position, std::int64_t count, std::byte* values) override {
    batch_.write(offset_ + position * width_, {values, std::size_t(count * width_)});
  }

 private:
  WriteBatch& batch_;
  std::int64_t offset_;
  int width_;
};

/// Stores int4 as int8.
class SignExtendingSink final : public FlatSink {
 public:
  SignExtendingSink(const Dims& shape, std::unique_ptr<FlatSink> wide)
      : FlatSink(shape, wide->traits().sequential), wide_(std::move(wide)) {}

  void write_run(std::int64_t position, std::int64_t count, std::byte* values) override {
    auto* codes = reinterpret_cast<std::int8_t*>(values);
    for (std::int64_t i = 0; i < count; ++i) codes[i] = std::int8_t((codes[i] ^ 8) - 8);
    wide_->write_run(position, count, values);
  }

 private:
  std::unique_ptr<FlatSink> wide_;
};

/// Puts `tensors` in the order of their data. Returns the place that each of them had.
std::vector<std::size_t> arrange(std::vector<Tensor>& tensors, bool sequential) {
  std::vector<std::size_t> numbers(tensors.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<int> bits;
  bits.reserve(tensors.size());
  for (const Tensor& tensor : tensors) bits.push_back(bits_of_type(tensor.type));
  if (sequential || std::ranges::is_sorted(bits, std::greater())) return numbers;

  // With the widest first, each tensor is aligned for its type.
  std::ranges::stable_sort(numbers, std::greater(), [&](std::size_t n) { return bits[n]; });
  std::vector<Tensor> arranged;
  arranged.reserve(tensors.size());
  for (const std::size_t number : numbers) arranged.push_back(std::move(tensors[number]));
  tensors = std::move(arranged);
  return numbers;
}

}  // namespace

TensorFile::TensorFile(const File& file, bool sequential, std::vector<Tensor> tensors,
                       const Metadata& metadata, std::size_t copied)
    : file_(file), sequential_(sequential), places_(tensors.size()) {
  const std::vector<std::size_t> numbers = arrange(tensors, sequential);
  std::int64_t end = 0;
  for (Tensor& tensor : tensors) tensor.offset = std::exchange(end, end + tensor.bytes);
  const std::string header = header_bytes(tensors, metadata);
  file.write(std::as_bytes(std::span(header)));
  if (!sequential) file.reserve(std::ssize(header) + end);

  WriteBatch* batch = nullptr;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    const std::int64_t offset = std::ssize(header) + tensor.offset;
    const bool shares_bytes = bits_of_type(tensor.type) < 8;
    if (numbers[i] < copied || tensor.bytes > largest_batched_tensor || shares_bytes) {
      batch = nullptr;
    } else if (batch != nullptr && batch->size() + tensor.bytes <= largest_batch) {
      batch->extend(tensor.bytes);
    } else {
      batch = &batches_.emplace_back(file, sequential, offset, tensor.bytes);
    }
    places_[numbers[i]] = {offset, batch};
  }
}

std::unique_ptr<Sink> TensorFile::sink(std::size_t number, Dtype dtype, const Dims& shape) const {
  const auto [offset, batch] = places_[number];
  std::unique_ptr<FlatSink> stored =
      batch != nullptr
          ? std::make_unique<BatchSink>(*batch, offset, dtype, shape, sequential_)
          : flat_sink(file_, dtype, shape, {offset, sequential_, dtype == Dtype::float4_e2m1fn});
  if (dtype != Dtype::int4) return stored;
  return std::make_unique<SignExtendingSink>(shape, std::move(stored));
}

}  // namespace nxa::safetensors
