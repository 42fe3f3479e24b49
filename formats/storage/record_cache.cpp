#include "formats/storage/record_cache.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"
#include "kernels/copy.hpp"
#include "nxa/error.hpp"

namespace nxa {

bool RecordCache::note_reading(std::int64_t records, bool is_remote) {
  const int free_rounds = is_remote ? 1 : 3;
  return !has_failed_ && (records_read_ += records) > free_rounds * records_;
}

void RecordCache::keep(std::int64_t piece,
                       const std::function<std::span<const std::byte>(Scratch& room)>& read) {
  keepers_.acquire();
  const auto release = [](std::counting_semaphore<>* keepers) { keepers->release(); };
  const std::unique_ptr<std::counting_semaphore<>, decltype(release)> turn(&keepers_);
  Scratch room;
  store(piece, read(room));
}

void RecordCache::store(std::int64_t piece, std::span<const std::byte> records) try {
  std::unique_lock lock(mutex_);
  if (!file_) file_ = File::temporary();
  const std::int64_t place = std::exchange(size_, size_ + std::ssize(records));
  lock.unlock();
  const std::int64_t count = std::ssize(records) / record_bytes_;
  const std::int64_t at_once = std::clamp<std::int64_t>((1 << 20) / count, 1, record_bytes_);
  const Memory planes = allocate_memory(at_once * count);
  for (std::int64_t first = 0; first < record_bytes_; first += at_once) {
    const Dims shape{count, std::min(at_once, record_bytes_ - first)};
    copy_block({&records[first], Dtype::uint8, shape, {record_bytes_, 1}},
               {planes.get(), Dtype::uint8, shape, {1, count}});
    file_->write_at(place + first * count, {planes.get(), std::size_t(product(shape))});
  }
  lock.lock();
  places_[piece] = place;
} catch (const Error&) {
  has_failed_ = true;
}

bool RecordCache::take(std::int64_t piece, std::int64_t offset, std::int64_t width,
                       std::span<std::byte> to) const {
  std::unique_lock lock(mutex_);
  const auto found = places_.find(piece);
  if (found == places_.end()) return false;
  const std::int64_t place = found->second;
  lock.unlock();
  const std::int64_t count = std::ssize(to) / width;
  thread_local Scratch scratch;
  const std::span planes(scratch.take(std::ssize(to)), to.size());
  file_.value().read_at(place + offset * count, planes);
  copy_block(dense_block(planes.data(), Dtype::uint8, {width, count}),
             {to.data(), Dtype::uint8, {width, count}, {1, width}});
  return true;
}

std::shared_ptr<RecordCache> RecordCaches::at(Address address, std::int64_t records,
                                              std::int64_t record_bytes) {
  constexpr std::size_t most_caches = 4;
  const std::scoped_lock lock(mutex_);
  if (!caches_.contains(address) && caches_.size() == most_caches) caches_.clear();
  std::shared_ptr<RecordCache>& cache = caches_[address];
  if (!cache) cache = std::make_shared<RecordCache>(records, record_bytes);
  return cache;
}

}  // namespace nxa
