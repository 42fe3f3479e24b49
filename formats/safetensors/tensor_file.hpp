#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "base/file.hpp"
#include "engine/sink.hpp"
#include "formats/safetensors/header.hpp"
#include "formats/storage/write_batch.hpp"

namespace nxa::safetensors {

/// One file, whose header is written at once and whose tensors are then filled in. Small tensors
/// that follow each other go to the file in one write, once all their elements are there.
class TensorFile {
 public:
  /// The first `copied` of `tensors` get no sinks: the caller writes their bytes itself. A
  /// sequential file's tensors must be filled in their order. `file` must outlive this.
  TensorFile(const File& file, bool sequential, std::vector<Tensor> tensors,
             const Metadata& metadata, std::size_t copied = 0);

  /// `number` is a tensor's place among those that the constructor got.
  [[nodiscard]] std::int64_t offset_of(std::size_t number) const { return places_[number].offset; }

  /// One for each tensor. Several may be open at once, on any threads.
  [[nodiscard]] std::unique_ptr<Sink> sink(std::size_t number, Dtype dtype,
                                           const Dims& shape) const;

 private:
  struct Place {
    std::int64_t offset = 0;
    WriteBatch* batch = nullptr;
  };

  const File& file_;
  bool sequential_;
  std::vector<Place> places_;
  std::deque<WriteBatch> batches_;
};

}  // namespace nxa::safetensors
