#include <mutex>
#include <vector>

#include "engine/grid.hpp"
#include "engine/shared/stores.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

struct HeldBox {
  int rank = 0;
  Dims start;
  Dims count;

  void carry(Cargo& cargo) { cargo(rank, start, count); }
  [[nodiscard]] Box box() const { return {start, count, Dims::filled(count.size(), 1)}; }
};

class CopiedStore final : public FlatSource, public Sink {
 public:
  explicit CopiedStore(KeptStore own)
      : FlatSource(own.source->traits()),
        Sink({.in_memory = true, .shared = true}),
        own_(std::move(own)) {}

  const std::byte* memory() const override {
    const std::scoped_lock lock(mutex_);
    if (service_) fetch_rest();
    return own_.source->memory();
  }

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    std::ignore = memory();
    own_.source->read_run(position, count, to);
  }

  std::optional<Block> place_of(const Box& box) override {
    const std::scoped_lock lock(mutex_);
    boxes_.push_back({0, box.start, box.count});
    return own_.sink->place_of(box);
  }

  void write(const Box& box, const Block& values, const WaitForTurn& /*wait_for_turn*/) override {
    copy_block(values, place_of(box).value());
  }

  void unite(Team& team) override {
    service_.emplace(team.exchange(), [this](int /*from*/, Packet request, const auto& reply) {
      const Block part = place(unpacked_as<HeldBox>(request));
      Packet values(part.size() * width_of(part.dtype));
      copy_block(part, dense_block(values.data(), part.dtype, part.shape));
      reply(std::move(values));
    });
    for (HeldBox& box : boxes_) box.rank = team.rank();
    team.unite("the boxes of a kept result", boxes_, [](auto& own, const auto& later) {
      own.insert(own.end(), later.begin(), later.end());
    });
    std::erase_if(boxes_, [&](const HeldBox& box) { return box.rank == team.rank(); });
    // Each rank starts with the next, so that no link serves all of them at once.
    std::ranges::stable_partition(boxes_,
                                  [&](const HeldBox& box) { return box.rank > team.rank(); });
  }

 private:
  [[nodiscard]] Block place(const HeldBox& box) const {
    return own_.sink->place_of(box.box()).value();
  }

  void fetch_rest() const {
    Exchange::Calls calls(service_.value());
    const std::int64_t most = most_reply_bytes / width_of(FlatSource::traits().dtype);
    for (const HeldBox& held : boxes_) {
      const Grid slabs(held.count, slab_chunks(held.count, most));
      for (std::int64_t i = 0; i < slabs.size(); ++i) {
        const Box slab = held.box().part(slabs.box(i).start, slabs.box(i).count);
        const HeldBox wanted{held.rank, slab.start, slab.count};
        calls.wait(replies_abreast - 1);
        calls.start(held.rank, packed(wanted), [to = place(wanted)](Packet values) {
          copy_block(dense_block(values.data(), to.dtype, to.shape), to);
        });
      }
    }
    calls.wait();
    boxes_.clear();
  }

  KeptStore own_;
  mutable std::mutex mutex_;
  mutable std::vector<HeldBox> boxes_;  // Its own, and once united those that it lacks.
  std::optional<Exchange::Service> service_;
};

}  // namespace

KeptStore copied_store(Dtype dtype, const Dims& shape) {
  const auto store = std::make_shared<CopiedStore>(memory_store(dtype, shape));
  return {store, store, graph::load(store), product(shape) * width_of(dtype)};
}

}  // namespace nxa
