#include "engine/packed_copy.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"
#include "array/memory.hpp"
#include "engine/grid.hpp"
#include "engine/source.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

/// Elements are unpacked so many at a time, which stay in the CPU's cache.
constexpr std::int64_t elements_at_once = 1 << 20;

/// Each row takes a system call of its own.
constexpr std::int64_t least_row_bytes = 512;

/// The rows of a view, in which the last axis has a stride of 1, with each row starting a byte.
class PackedRows final : public FlatSource {
 public:
  PackedRows(std::shared_ptr<FlatSource> elements, Layout rows, const Dims& byte_shape)
      : FlatSource({.name = elements->traits().name,
                    .dtype = Dtype::uint8,
                    .layout = Layout(byte_shape),
                    .read_price = elements->traits().read_price}),
        elements_(std::move(elements)),
        rows_(std::move(rows)),
        bits_(bits_of(elements_->traits().dtype)) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    thread_local Scratch scratch;
    const int per_byte = 8 / bits_;
    for (const std::int64_t end = position + count; position < end;) {
      Dims index = unravel(position, traits().layout.shape());
      index.back() *= per_byte;
      const std::int64_t length = std::min(
          {(end - position) * per_byte, rows_.shape().back() - index.back(), elements_at_once / 8});
      std::byte* unpacked = scratch.take(length);
      elements_->read_run(rows_.offset() + dot(index, rows_.strides()), length, unpacked);
      const std::int64_t bytes = ceil_div(length, per_byte);
      to[bytes - 1] = {};
      pack_elements(unpacked, 0, length, bits_, to);
      position += bytes;
      to += bytes;
    }
  }

 private:
  std::shared_ptr<FlatSource> elements_;
  Layout rows_;
  int bits_;
};

/// Takes bytes that hold neighbours along `axis`.
class UnpackingSink final : public Sink {
 public:
  UnpackingSink(std::shared_ptr<Sink> elements, Dtype dtype, int axis, std::int64_t extent)
      : Sink({}), elements_(std::move(elements)), dtype_(dtype), axis_(axis), extent_(extent) {}

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) override {
    thread_local Scratch scratch;
    const int per_byte = 8 / bits_of(dtype_);
    Box all = box;
    all.start[axis_] *= per_byte;
    all.count[axis_] = std::min(box.count[axis_] * per_byte, extent_ - all.start[axis_]);
    // Slabs of the elements, so that the sink gets long runs.
    const Grid pieces(all.count, slab_chunks(all.count, elements_at_once));
    for (std::int64_t number = 0; number < pieces.size(); ++number) {
      const Box piece = pieces.box(number);
      const Block unpacked = dense_block(scratch.take(product(piece.count)), dtype_, piece.count);
      unpack(values, piece.start, unpacked);
      elements_->write(all.part(piece.start, piece.count), unpacked, wait_for_turn);
    }
  }

 private:
  /// `to` is the slab of the elements of `from` that begins at `start`. Both are dense.
  void unpack(const ConstBlock& from, const Dims& start, const Block& to) const {
    const int bits = bits_of(dtype_);
    const std::int64_t length = c_strides(to.shape)[axis_];
    for (std::int64_t done = 0; done < to.size(); done += length) {
      Dims index = unravel(done, to.shape);
      for (int axis = 0; axis < index.size(); ++axis) index[axis] += start[axis];
      const std::int64_t bit = index[axis_] * bits;
      index[axis_] = bit / 8;
      pick_from_bytes(from.at(index), length, int(bit % 8), bits, to.data + done);
    }
  }

  std::shared_ptr<Sink> elements_;
  Dtype dtype_;
  int axis_;
  std::int64_t extent_;
};

bool reads_any_run(const SourceTraits& source) {
  return source.chunks.empty() && !source.sequential && !source.in_memory &&
         !source.read_price.is_remote();
}

bool takes_any_box(const SinkTraits& sink) {
  return sink.chunks.empty() && !sink.sequential && !sink.in_memory && !sink.shared;
}

}  // namespace

std::optional<PackedCopy> as_packed_copy(const NodePtr& result, const std::shared_ptr<Sink>& sink) {
  const Layout* view = result->positions();
  if (!is_sub_byte(result->dtype()) || view == nullptr || view->rank() < 2 ||
      !reads_any_run(result->source()->traits()) || !takes_any_box(sink->traits())) {
    return std::nullopt;
  }
  Dims order = memory_order(view->strides());
  std::ranges::stable_partition(order, [&](std::int64_t each) { return view->shape()[each] == 1; });
  const auto axis = int(order.back());
  Dims shape = view->shape();
  shape[axis] = packed_bytes(result->dtype(), shape[axis]);
  if (view->strides()[axis] != 1 || shape[axis] < least_row_bytes ||
      c_strides(shape)[axis] < cache_line) {
    return std::nullopt;
  }

  const Layout rows(pick(view->shape(), order), pick(view->strides(), order), view->offset());
  const auto source =
      std::make_shared<PackedRows>(as_flat(result->source()), rows, pick(shape, order));
  Dims strides = shape;
  for (int k = 0; k < order.size(); ++k) strides[order[k]] = source->traits().layout.strides()[k];
  return PackedCopy{
      graph::load(source, Layout(shape, strides, 0)),
      std::make_shared<UnpackingSink>(sink, result->dtype(), axis, view->shape()[axis])};
}

}  // namespace nxa
