#include "kernels/index.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>
#include <type_traits>
#include <utility>

#include "array/coalesce.hpp"
#include "base/fail.hpp"
#include "kernels/unaligned.hpp"

namespace nxa {
namespace {

/// A walk over three blocks of one shape, a row at a time. All steps count bytes.
class IndexedRows {
 public:
  /// Of the block that the indices point into, of the other one, and of the indices.
  struct Steps {
    std::int64_t indexed, plain, index;
  };

  /// With `joins_items`, elements that lie together and share an index become one item.
  IndexedRows(const Dims& shape, std::array<Dims, 3> strides, int width, bool joins_items)
      : shape_(shape), strides_(std::move(strides)), item_bytes_(width) {
    coalesce(shape_, strides_);
    const bool together = strides_[0].back() == 1 && strides_[1].back() == 1;
    if (joins_items && together && strides_[2].back() == 0) {
      item_bytes_ *= std::exchange(shape_.back(), 1);
    }
    for (int k = 0; k < shape_.size(); ++k) {
      strides_[0][k] *= width;
      strides_[1][k] *= width;
      strides_[2][k] *= sizeof(std::int64_t);
    }
    constexpr std::int64_t long_enough = 16;
    int row = shape_.size() - 1;
    for (int k = row - 1; k >= 0 && shape_[row] < long_enough; --k) {
      if (shape_[k] > shape_[row]) row = k;
    }
    length_ = std::exchange(shape_[row], 1);
    steps_ = {strides_[0][row], strides_[1][row], strides_[2][row]};
  }

  [[nodiscard]] std::int64_t item_bytes() const { return item_bytes_; }

  /// Calls `visit(starts, steps, length)` for each row.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_index(shape_, [&](const Dims& at) {
      visit(Steps{dot(at, strides_[0]), dot(at, strides_[1]), dot(at, strides_[2])}, steps_,
            length_);
    });
  }

 private:
  Dims shape_;
  std::array<Dims, 3> strides_;
  std::int64_t item_bytes_;
  std::int64_t length_;
  Steps steps_;
};

Dims without_axis(Dims strides, int axis) {
  strides[axis] = 0;
  return strides;
}

/// Calls `use` with a function that copies one item.
template <class Use>
void with_copier(std::int64_t bytes, Use use) {
  const auto fixed = [&]<int size>() {
    use([](const std::byte* from, std::byte* to) { std::memcpy(to, from, size); });
  };
  switch (bytes) {
    case 1: return fixed.template operator()<1>();
    case 2: return fixed.template operator()<2>();
    case 4: return fixed.template operator()<4>();
    case 8: return fixed.template operator()<8>();
    default: use([bytes](const std::byte* from, std::byte* to) { std::memcpy(to, from, bytes); });
  }
}

/// Calls `use` with a number that adds as the dtype does.
template <class Use>
void with_addend(Dtype dtype, Use use) {
  if (dtype == Dtype::float32) return use(float{});
  if (dtype == Dtype::float64) return use(double{});
  if (dtype == Dtype::complex64) return use(std::complex<float>{});
  if (dtype == Dtype::complex128) return use(std::complex<double>{});
  switch (width_of(dtype)) {
    case 1: return use(std::uint8_t{});
    case 2: return use(std::uint16_t{});
    case 4: return use(std::uint32_t{});
    default: return use(std::uint64_t{});
  }
}

template <class Number>
void add_item(const std::byte* from, std::byte* to) {
  *reinterpret_cast<Number*>(to) += *reinterpret_cast<const Number*>(from);
}

}  // namespace

std::string IndexedAxis::out_of_range(std::string_view index) const {
  return fmt::format("{}: index {} is out of range for axis {} of extent {}{}", operation, index,
                     axis, extent,
                     extent == 0 ? "" : fmt::format("; use {} to {}", -extent, extent - 1));
}

IndexRange resolve_indices(const Block& indices, const IndexedAxis& along) {
  auto* values = reinterpret_cast<std::int64_t*>(indices.data);
  const std::int64_t count = indices.size();
  const bool is_signed = indices.dtype == Dtype::int64;
  const std::int64_t wrap = is_signed ? along.extent : 0;
  const auto extent = static_cast<std::uint64_t>(along.extent);
  IndexRange range{along.extent, 0};
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t index = values[i] + (values[i] < 0 ? wrap : 0);
    if (static_cast<std::uint64_t>(index) >= extent) {
      throw Error(along.out_of_range(is_signed
                                         ? std::to_string(values[i])
                                         : std::to_string(static_cast<std::uint64_t>(values[i]))));
    }
    values[i] = index;
    range = {std::min(range.lo, index), std::max(range.hi, index + 1)};
  }
  return range;
}

void gather_block(const ConstBlock& from, int axis, std::int64_t first, const ConstBlock& indices,
                  const Block& to) {
  const int width = width_of(to.dtype);
  const IndexedRows rows(to.shape, {without_axis(from.strides, axis), to.strides, indices.strides},
                         width,
                         /*joins_items=*/true);
  const std::int64_t pitch = from.strides[axis] * width;
  with_copier(rows.item_bytes(), [&](auto copy) {
    rows.for_each([source = from.data, target = to.data, chosen = indices.data, first, pitch, copy](
                      IndexedRows::Steps at, IndexedRows::Steps step, std::int64_t length) {
      for (std::int64_t i = 0; i < length; ++i) {
        const auto index = load_unaligned<std::int64_t>(chosen + at.index + i * step.index) - first;
        copy(source + (at.indexed + i * step.indexed + index * pitch),
             target + at.plain + i * step.plain);
      }
    });
  });
}

void scatter_block(ScatterOp op, const ConstBlock& from, int axis, std::int64_t first,
                   const ConstBlock& indices, const Block& to) {
  const int width = width_of(to.dtype);
  const IndexedRows rows(from.shape,
                         {without_axis(to.strides, axis), from.strides, indices.strides}, width,
                         /*joins_items=*/op == ScatterOp::set);
  const std::int64_t pitch = to.strides[axis] * width;
  const auto extent = static_cast<std::uint64_t>(to.shape[axis]);
  const auto scatter = [&](auto update) {
    rows.for_each([source = from.data, target = to.data, chosen = indices.data, first, pitch,
                   extent,
                   update](IndexedRows::Steps at, IndexedRows::Steps step, std::int64_t length) {
      for (std::int64_t i = 0; i < length; ++i) {
        const auto index = load_unaligned<std::int64_t>(chosen + at.index + i * step.index) - first;
        if (static_cast<std::uint64_t>(index) >= extent) continue;
        update(source + at.plain + i * step.plain,
               target + (at.indexed + i * step.indexed + index * pitch));
      }
    });
  };
  if (op == ScatterOp::set) return with_copier(rows.item_bytes(), scatter);
  with_addend(to.dtype, [&]<class Number>(Number) {
    scatter([](const std::byte* value, std::byte* total) { add_item<Number>(value, total); });
  });
}

void add_block(const ConstBlock& from, const Block& to) {
  const IndexedRows rows(to.shape, {to.strides, from.strides, Dims::filled(to.rank(), 0)},
                         width_of(to.dtype), /*joins_items=*/false);
  with_addend(to.dtype, [&]<class Number>(Number) {
    rows.for_each([source = from.data, target = to.data](
                      IndexedRows::Steps at, IndexedRows::Steps step, std::int64_t length) {
      for (std::int64_t i = 0; i < length; ++i) {
        add_item<Number>(source + at.plain + i * step.plain,
                         target + at.indexed + i * step.indexed);
      }
    });
  });
}

}  // namespace nxa
