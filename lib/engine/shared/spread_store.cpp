#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "array/memory.hpp"
#include "base/file.hpp"
#include "engine/runs.hpp"
#include "engine/shared/directory.hpp"
#include "engine/shared/stores.hpp"

namespace nxa {
namespace {

/// One rank's boxes, end to end: first in memory, and then in a file. Safe from many threads.
class OwnBytes {
 public:
  explicit OwnBytes(std::int64_t memory) : in_memory_(memory) {}

  /// Returns where they start.
  std::int64_t add(std::int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (!memory_ && in_memory_ > 0) memory_ = allocate_memory(in_memory_);
    if (!file_ && size_ + bytes > in_memory_) file_ = File::temporary();
    return std::exchange(size_, size_ + bytes);
  }

  void write(std::int64_t offset, std::span<const std::byte> from) const {
    const std::size_t held = held_of(offset, from.size());
    if (held > 0) std::memcpy(memory_.get() + offset, from.data(), held);
    if (held < from.size()) file_->write_at(in_file(offset), from.subspan(held));
  }

  void read(std::int64_t offset, std::span<std::byte> to) const {
    const std::size_t held = held_of(offset, to.size());
    if (held > 0) std::memcpy(to.data(), memory_.get() + offset, held);
    if (held < to.size()) file_->read_at(in_file(offset), to.subspan(held));
  }

 private:
  [[nodiscard]] std::size_t held_of(std::int64_t offset, std::size_t bytes) const {
    return offset < in_memory_ ? std::min(std::size_t(in_memory_ - offset), bytes) : 0;
  }

  [[nodiscard]] std::int64_t in_file(std::int64_t offset) const {
    return std::max<std::int64_t>(offset - in_memory_, 0);
  }

  std::int64_t in_memory_;
  std::mutex mutex_;
  std::int64_t size_ = 0;
  Memory memory_;
  std::optional<File> file_;
};

class SpreadStore final : public FlatSource, public Sink {
 public:
  /// `stored` is the shape of the array, or of its tiles.
  SpreadStore(Dtype dtype, const Dims& stored, const Dims& tile, std::int64_t memory)
      : FlatSource(
            {.name = "a spill file", .dtype = dtype, .layout = Layout(stored), .is_spread = true}),
        Sink({.chunks = tile, .only_gathers = true, .shared = true}),
        stored_(stored),
        width_(width_of(dtype)),
        bytes_(memory) {}

  void write(const Box& box, const Block& values, const WaitForTurn& /*wait_for_turn*/) override {
    const Dims& tile = Sink::traits().chunks;
    if (tile.empty()) {
      return bytes_.write(add(box), {values.data, std::size_t(values.size() * width_)});
    }
    const Box tiles = tiles_of(box, tile);
    const std::int64_t offset = add(tiles);
    write_tiles(values, tile, Layout(tiles.count),
                [&](std::int64_t position, std::int64_t count, const std::byte* batch) {
                  bytes_.write(offset + position * width_, {batch, std::size_t(count * width_)});
                });
  }

  void unite(Team& team) override {
    rank_ = team.rank();
    service_.emplace(team.exchange(), [this](int /*from*/, Packet request, const auto& reply) {
      const auto parts = unpacked_as<std::vector<Part>>(request);
      std::int64_t count = 0;
      for (const Part& part : parts) count += part.count;
      Packet values(count * width_);
      std::byte* to = values.data();
      for (const Part& part : parts) read_own(part, std::exchange(to, to + part.count * width_));
      reply(std::move(values));
    });
    directory_.emplace(team, stored_, boxes_);
  }

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    gather(Runs(Layout({count}, {1}, position), 0), to, 1);
  }

  void gather(const Runs& runs, std::byte* to, int /*readers*/) override {
    Exchange::Calls calls(service_.value());
    std::map<int, Order> orders;
    runs.for_each([&](std::int64_t position, std::int64_t gathered) {
      for (std::int64_t done = 0; done < runs.length();) {
        const Directory::Stretch held = directory_.value().at(position + done);
        const Part part{held.box, position + done,
                        std::min({held.length, runs.length() - done, most_reply_bytes / width_})};
        std::byte* place = to + (gathered + done) * width_;
        done += part.count;
        if (held.rank == rank_) {
          read_own(part, place);
          continue;
        }
        Order& order = orders[held.rank];
        const std::int64_t weight = part.count * width_ + std::int64_t{sizeof part};
        if (order.weight + weight > most_reply_bytes) send(calls, held.rank, order);
        order.parts.push_back(part);
        order.places.emplace_back(place, part.count * width_);
        order.weight += weight;
      }
    });
    for (auto& [rank, order] : orders) send(calls, rank, order);
    calls.wait();
  }

 private:
  struct Part {
    std::int64_t box = 0;
    std::int64_t position = 0;
    std::int64_t count = 0;
  };

  /// What is to be asked of one rank, and where it goes.
  struct Order {
    std::vector<Part> parts;
    std::vector<std::span<std::byte>> places;
    std::int64_t weight = 0;
  };

  static void send(Exchange::Calls& calls, int rank, Order& order) {
    if (order.parts.empty()) return;
    calls.wait(replies_abreast - 1);
    calls.start(rank, packed(order.parts), [places = std::move(order.places)](Packet values) {
      Unpacker arrived(values);
      for (const std::span<std::byte> place : places) arrived.bytes(place);
    });
    order = {};
  }

  /// Returns where its bytes go.
  std::int64_t add(const Box& box) {
    const std::scoped_lock lock(mutex_);
    boxes_.push_back(box);
    return offsets_.emplace_back(bytes_.add(product(box.count) * width_));
  }

  void read_own(const Part& part, std::byte* to) const {
    const Box& box = boxes_[part.box];
    const Dims strides = c_strides(box.count);
    const std::int64_t first =
        dot(unravel(part.position, stored_), strides) - dot(box.start, strides);
    bytes_.read(offsets_[part.box] + first * width_, {to, std::size_t(part.count * width_)});
  }

  Dims stored_;
  std::int64_t width_;
  OwnBytes bytes_;
  std::mutex mutex_;
  std::vector<Box> boxes_;
  std::vector<std::int64_t> offsets_;
  int rank_ = 0;
  std::optional<Directory> directory_;
  std::optional<Exchange::Service> service_;
};

}  // namespace

KeptStore spread_store(Dtype dtype, const Dims& shape, const Dims& tile, std::int64_t memory) {
  const Dims stored = tile.empty() ? shape : tiled_shape(shape, tile);
  const auto store = std::make_shared<SpreadStore>(dtype, stored, tile, memory);
  return {store, store, tile.empty() ? graph::load(store) : untiled(store, shape),
          product(stored) * width_of(dtype)};
}

}  // namespace nxa
