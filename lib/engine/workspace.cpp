#include "engine/workspace.hpp"

#include "device/addresses.hpp"
#include "engine/device/crossing.hpp"
#include "engine/overlap.hpp"
#include "nxa/error.hpp"

namespace nxa {

struct Workspace::DeviceSide {
  Device device;
  Arena arena;
  std::shared_ptr<Fence> freed;  ///< After the last use of what was freed; null if not known.

  void free_back_to(Arena::Mark mark) {
    if (mark == arena.mark()) return;
    arena.free_back_to(mark);
    try {
      freed = device.driver().common_queue().fence();
    } catch (const Error&) {
      freed = nullptr;
    }
  }
};

Workspace::Workspace(const PassContext& context) : context_(context), host_(allocate_memory) {}

Workspace::~Workspace() = default;

Workspace::Scope::Scope(Workspace& space)
    : space_(space), memo_size_(space.memos_.size()), host_(space.host_.mark()) {
  for (const auto& side : space.devices_) devices_.push_back(side->arena.mark());
}

Workspace::Scope::~Scope() {
  space_.memos_.resize(memo_size_);
  space_.host_.free_back_to(host_);
  for (std::size_t i = 0; i < space_.devices_.size(); ++i) {
    space_.devices_[i]->free_back_to(i < devices_.size() ? devices_[i] : Arena::Mark());
  }
}

Workspace::DeviceSide& Workspace::side_of(Device device) {
  for (const auto& side : devices_) {
    if (side->device == device) return *side;
  }
  Arena arena(
      [device](std::int64_t bytes) { return device::allocate_addressed(device.driver(), bytes); });
  return *devices_.emplace_back(new DeviceSide{device, std::move(arena)});
}

void Workspace::wait_for_freed_memory() {
  const std::shared_ptr<Fence>& freed = side_of(site_).freed;
  (freed ? freed : site_.driver().common_queue().fence())->wait();
}

ConstBlock Workspace::make(const Node& node, const Box& box) {
  if (node.site() == site_) return node.produce(*this, box);
  return bring(*this, on(node.site(), [&] { return produce(node, box); }), node.site());
}

ConstBlock Workspace::produce(const Node& node, const Box& box) {
  if (!context_.shared_nodes.contains(&node)) return make(node, box);
  for (auto memo = memos_.rbegin(); memo != memos_.rend(); ++memo) {
    if (memo->node != &node || memo->site != site_) continue;
    if (memo->box == box) return memo->block;
    if (const auto place = place_within(memo->box, box)) return part_of(memo->block, *place);
  }
  ConstBlock block = make(node, box);
  memos_.push_back({&node, site_, box, block});
  return block;
}

void Workspace::fill(const Node& node, const Box& box, const Block& to) {
  if (node.site() != site_) {
    bring_into(*this, on(node.site(), [&] { return produce(node, box); }), node.site(), to);
  } else if (context_.shared_nodes.contains(&node)) {
    processor().copy(produce(node, box), to);
  } else {
    node.fill(*this, box, to);
  }
}

std::byte* Workspace::allocate(std::int64_t bytes) {
  return (site_.is_host() ? host_ : side_of(site_).arena).allocate(bytes);
}

Block Workspace::allocate(Dtype dtype, const Dims& shape) {
  return dense_block(allocate(product(shape) * width_of(dtype)), dtype, shape);
}

ConstBlock Workspace::densify(const ConstBlock& block) {
  if (is_dense(block)) return block;
  const Block dense = allocate(block.dtype, block.shape);
  processor().copy(block, dense);
  return dense;
}

void Workspace::write_densely(const Block& to, const std::function<void(const Block&)>& write) {
  const bool direct = is_dense(to);
  const Block dense =
      direct ? dense_block(to.data, to.dtype, to.shape) : allocate(to.dtype, to.shape);
  write(dense);
  if (!direct) processor().copy(dense, to);
}

void Workspace::write_densely(Device site, const Block& to,
                              const std::function<void(const Block&)>& write) {
  if (site == site_) return write_densely(to, write);
  const Block dense = on(site, [&] { return allocate(to.dtype, to.shape); });
  on(site, [&] { write(dense); });
  bring_into(*this, dense, site, to);
}

}  // namespace nxa
