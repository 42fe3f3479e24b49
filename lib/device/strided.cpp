#include "device/strided.hpp"

#include <array>

#include "array/coalesce.hpp"
#include "array/kept_view.hpp"
#include "device/bus.hpp"
#include "device/copy_kernel.hpp"
#include "device/spare_memory.hpp"
#include "kernels/copy.hpp"

namespace nxa::device {
namespace {

/// In the time that it takes to start a copy, a bus moves about this many bytes.
constexpr std::int64_t long_run = 64 << 10;

/// Two layouts that are not empty, as the longest runs that they share.
Runs shared_runs(Dtype dtype, const Layout& from, const Layout& to) {
  const int width = width_of(dtype);
  const Dims order = memory_order(to.strides());
  Dims shape = pick(to.shape(), order);
  std::array strides{pick(from.strides(), order), pick(to.strides(), order)};
  std::array offsets{from.offset(), to.offset()};
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool backward = strides[1][axis] < 0;
    for (const int side : {0, 1}) {
      if (backward) offsets[side] += (shape[axis] - 1) * strides[side][axis];
      strides[side][axis] *= backward ? -width : width;
    }
  }
  // An element's own bytes are the innermost axis, which absorbs every axis that continues it.
  shape.push_back(width);
  for (Dims& side : strides) side.push_back(1);
  std::int64_t bytes = 1;
  while (!shape.empty() &&
         (shape.back() == 1 || (strides[0].back() == bytes && strides[1].back() == bytes))) {
    bytes *= shape.back();
    shape.pop_back();
    for (Dims& side : strides) side.pop_back();
  }
  coalesce(shape, strides);
  return {bytes, shape, {strides[0], offsets[0] * width}, {strides[1], offsets[1] * width}};
}

bool is_one_run(const Runs& runs) { return product(runs.shape) == 1; }

/// The two sides of the bus, in the same terms.
struct Sides {
  Driver& driver;
  Dtype dtype;
  int threads;
  Queue& queue = driver.common_queue();

  // Memory for the elements on their way. The work is over before it is freed.
  Memory host_memory = {};
  std::shared_ptr<Allocation> device_memory = {};
  Drain drain{queue};

  std::byte* allocate_beside(const std::byte* /*host*/, std::int64_t elements) {
    host_memory = allocate_memory(elements * width_of(dtype));
    return host_memory.get();
  }

  Pointer allocate_beside(Pointer /*device*/, std::int64_t elements) {
    device_memory = driver.spare_memory().take(elements * width_of(dtype));
    return {device_memory.get()};
  }

  void cross(const std::byte* from, Pointer to, std::int64_t bytes) {
    driver.bus().upload(from, to, bytes, threads);
  }

  void cross(Pointer from, std::byte* to, std::int64_t bytes) {
    driver.bus().download(from, to, bytes, threads);
  }

  template <class Byte>
  [[nodiscard]] BasicBlock<Byte> block_of(const Region<Byte*>& region) const {
    const Layout& layout = region.layout;
    return {region.origin + layout.offset() * width_of(dtype), dtype, layout.shape(),
            layout.strides()};
  }

  void copy(const Region<const std::byte*>& from, const Region<std::byte*>& to) {
    copy_block(block_of(from), block_of(to));
  }

  void copy(const Region<Pointer>& from, const Region<Pointer>& to) {
    copy_elements(driver, dtype, from, to);
    queue.wait();
  }
};

template <class From, class To>
void cross_once(Sides& sides, const Region<From>& from, const Region<To>& to) {
  const int width = width_of(sides.dtype);
  const KeptView kept = keep_view(from.layout, sides.dtype);
  // What is packed anyway takes the order of a destination without gaps, and needs no spreading.
  const KeptView target = keep_view(to.layout, sides.dtype);
  const bool lands_in_place = !kept.span && target.span && from.layout.distinct();
  const Layout& wire = lands_in_place ? target.layout : kept.layout;
  const std::int64_t elements = wire.span().hi;

  From sent = from.origin + kept.span.value_or(Span()).lo * width;
  if (!kept.span) {
    const auto packed = sides.allocate_beside(from.origin, elements);
    sides.copy({from.origin, *layout_after(from.layout, kept.slice)},
               {packed, *layout_after(wire, kept.slice)});
    sent = packed;
  }
  if (lands_in_place) {
    sides.cross(sent, to.origin + target.span->lo * width, elements * width);
    return;
  }
  const To received = sides.allocate_beside(to.origin, elements);
  sides.cross(sent, received, elements * width);
  sides.copy({received, wire}, to);
}

template <class From, class To>
void cross(Sides sides, const Region<From>& from, const Region<To>& to) {
  if (to.layout.size() == 0) return;
  const Runs runs = shared_runs(sides.dtype, from.layout, to.layout);
  if (is_one_run(runs) || (runs.bytes >= long_run && from.layout.distinct())) {
    for_each_index(runs.shape, [&](const Dims& index) {
      sides.cross(from.origin + runs.from.offset + dot(index, runs.from.strides),
                  to.origin + runs.to.offset + dot(index, runs.to.strides), runs.bytes);
    });
  } else {
    cross_once(sides, from, to);
  }
}

}  // namespace

void copy_elements(Driver& driver, Dtype dtype, const Region<Pointer>& from,
                   const Region<Pointer>& to) {
  if (to.layout.size() == 0) return;
  const Runs runs = shared_runs(dtype, from.layout, to.layout);
  if (is_one_run(runs)) {
    driver.common_queue().copy(from.origin + runs.from.offset, to.origin + runs.to.offset,
                               runs.bytes);
  } else {
    launch_copy(driver, runs, from.origin, to.origin);
  }
}

void upload(Driver& driver, Dtype dtype, const Region<const std::byte*>& from,
            const Region<Pointer>& to, int threads) {
  cross({driver, dtype, threads}, from, to);
}

void download(Driver& driver, Dtype dtype, const Region<Pointer>& from,
              const Region<std::byte*>& to, int threads) {
  cross({driver, dtype, threads}, from, to);
}

}  // namespace nxa::device
