#include "device/bus.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "array/axes.hpp"
#include "base/parallel.hpp"

namespace nxa::device {
namespace {

constexpr std::int64_t piece_bytes = 2 << 20;
constexpr int most_lanes = 16;
constexpr std::int64_t least_staged_bytes = 256 << 10;

}  // namespace

/// A queue and two pinned pieces: one crosses while the host copies the other.
class Bus::Lane {
 public:
  explicit Lane(Driver& driver) : driver_(driver), queue_(driver.open_queue()) {}

  void upload(const std::byte* from, Pointer to, std::int64_t bytes) {
    const Drain drain(*queue_);
    if (!stages(bytes)) {
      queue_->upload(from, to, bytes);
      return queue_->wait();
    }
    std::shared_ptr<Fence> last;
    std::shared_ptr<Fence> before_last;
    for (std::int64_t at = 0; at < bytes; at += piece_bytes) {
      const std::int64_t count = std::min(piece_bytes, bytes - at);
      if (before_last) before_last->wait();
      std::memcpy(piece_for(at), from + at, count);
      queue_->upload(piece_for(at), to + at, count);
      before_last = std::exchange(last, queue_->fence());
    }
    last->wait();
  }

  void download(Pointer from, std::byte* to, std::int64_t bytes) {
    const Drain drain(*queue_);
    if (!stages(bytes)) {
      queue_->download(from, to, bytes);
      return queue_->wait();
    }
    const auto fetch = [&](std::int64_t at) -> std::shared_ptr<Fence> {
      if (at >= bytes) return nullptr;
      queue_->download(from + at, piece_for(at), std::min(piece_bytes, bytes - at));
      return queue_->fence();
    };
    std::shared_ptr<Fence> next = fetch(0);
    for (std::int64_t at = 0; at < bytes; at += piece_bytes) {
      std::exchange(next, fetch(at + piece_bytes))->wait();
      std::memcpy(to + at, piece_for(at), std::min(piece_bytes, bytes - at));
    }
  }

 private:
  /// If nothing can be pinned, the vendor's driver copies by itself, more slowly.
  bool stages(std::int64_t bytes) {
    if (!driver_.properties().gpu || bytes < least_staged_bytes) return false;
    if (!std::exchange(tried_to_pin_, true)) pinned_ = driver_.allocate_pinned(2 * piece_bytes);
    return pinned_ != nullptr;
  }

  std::byte* piece_for(std::int64_t offset) { return pinned_.get() + offset % (2 * piece_bytes); }

  Driver& driver_;
  std::unique_ptr<Queue> queue_;
  std::shared_ptr<std::byte> pinned_;
  bool tried_to_pin_ = false;
};

Bus::Bus(Driver& driver) : driver_(driver) {}
Bus::~Bus() = default;

void Bus::upload(const std::byte* from, Pointer to, std::int64_t bytes, int threads) {
  share_out(bytes, threads, [&](Lane& lane, std::int64_t start, std::int64_t count) {
    lane.upload(from + start, to + start, count);
  });
  ++driver_.traffic().uploads;
}

void Bus::download(Pointer from, std::byte* to, std::int64_t bytes, int threads) {
  share_out(bytes, threads, [&](Lane& lane, std::int64_t start, std::int64_t count) {
    lane.download(from + start, to + start, count);
  });
  ++driver_.traffic().downloads;
}

void Bus::share_out(std::int64_t bytes, int threads, const CopyStretch& copy) {
  const std::int64_t pieces = ceil_div(bytes, piece_bytes);
  const std::int64_t lanes = std::clamp<std::int64_t>(pieces / 2, 1, std::min(threads, most_lanes));
  const std::int64_t stretch = ceil_div(pieces, lanes) * piece_bytes;
  TaskRunner copy_stretch = [&](std::int64_t number) {
    const std::int64_t start = number * stretch;
    copy(*take_lane(), start, std::min(stretch, bytes - start));
  };
  run_tasks(ceil_div(bytes, stretch), static_cast<int>(lanes), [&] { return copy_stretch; }, [] {});
  driver_.traffic().bytes_crossed += bytes;
}

std::shared_ptr<Bus::Lane> Bus::take_lane() {
  std::unique_lock lock(mutex_);
  if (idle_.empty() && lanes_.size() < most_lanes) {
    idle_.push_back(lanes_.emplace_back(std::make_unique<Lane>(driver_)).get());
  }
  lane_returned_.wait(lock, [&] { return !idle_.empty(); });
  Lane* taken = idle_.back();
  idle_.pop_back();
  lock.unlock();
  return {taken, [this](Lane* lane) {
            const std::scoped_lock returning(mutex_);
            idle_.push_back(lane);
            lane_returned_.notify_one();
          }};
}

}  // namespace nxa::device
