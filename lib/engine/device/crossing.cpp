#include "engine/device/crossing.hpp"

#include "array/kept_view.hpp"
#include "device/addresses.hpp"
#include "device/bus.hpp"
#include "engine/array_ends.hpp"

namespace nxa {
namespace {

/// To the workspace's site. One of the two sides is the host.
void cross(Workspace& space, const std::byte* bytes, Device from, std::byte* to,
           std::int64_t count) {
  const int threads = space.context().threads_per_task;
  if (from.is_host()) {
    space.wait_for_freed_memory();
    space.site().driver().bus().upload(bytes, device::pointer_at(to), count, threads);
  } else {
    from.driver().common_queue().wait();
    from.driver().bus().download(device::pointer_at(bytes), to, count, threads);
  }
}

template <class Byte>
Byte* lowest_of(const BasicBlock<Byte>& block) {
  return block.data - device::layout_of(block).offset() * width_of(block.dtype);
}

}  // namespace

ConstBlock bring(Workspace& space, const ConstBlock& block, Device from) {
  if (from == space.site()) return block;
  if (!from.is_host() && !space.site().is_host()) {
    return bring(space, space.on(Device(), [&] { return bring(space, block, from); }), Device());
  }
  const Layout layout = device::layout_of(block);
  const KeptView kept = keep_view(layout, Dtype::uint8);  // In a Block, no element is packed.
  const std::int64_t bytes = kept.layout.span().hi * width_of(block.dtype);
  std::byte* received = space.allocate(bytes);
  const Workspace::Scope scope(space);
  const std::byte* sent = lowest_of(block);
  if (!kept.span) {
    std::byte* packed = space.on(from, [&] { return space.allocate(bytes); });
    Processor(from).copy(block_at(sent, block.dtype, *layout_after(layout, kept.slice)),
                         block_at(packed, block.dtype, *layout_after(kept.layout, kept.slice)));
    sent = packed;
  }
  cross(space, sent, from, received, bytes);
  return block_at(received, block.dtype, kept.layout);
}

void bring_into(Workspace& space, const ConstBlock& block, Device from, const Block& to) {
  const Workspace::Scope scope(space);
  const Layout layout = device::layout_of(block);
  if (!space.site().is_host() || from.is_host() || !layout.distinct()) {
    space.processor().copy(bring(space, block, from), to);
    return;
  }
  const Layout target = device::layout_of(to);
  const Layout wire = keep_view(target, Dtype::uint8).layout;
  const std::int64_t bytes = to.size() * width_of(to.dtype);
  const std::byte* sent = lowest_of(block);
  if (layout != wire) {
    std::byte* ordered = space.on(from, [&] { return space.allocate(bytes); });
    Processor(from).copy(block, block_at(ordered, block.dtype, wire));
    sent = ordered;
  }
  std::byte* received = wire == target ? lowest_of(to) : space.allocate(bytes);
  cross(space, sent, from, received, bytes);
  if (wire != target) space.processor().copy(block_at(received, to.dtype, wire), to);
}

}  // namespace nxa
