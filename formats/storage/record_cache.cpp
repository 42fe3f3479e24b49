#include "formats/storage/record_cache.hpp"

#include <utility>

#include "array/memory.hpp"
#include "kernels/copy.hpp"
#include "nxa/error.hpp"

namespace nxa {
namespace {

void transpose_bytes(const std::byte* from, std::int64_t rows, std::int64_t columns,
                     std::byte* to) {
  copy_block(dense_block(from, Dtype::uint8, {rows, columns}),
             {to, Dtype::uint8, {rows, columns}, {1, rows}});
}

std::span<std::byte> room_for_planes(std::size_t bytes) {
  thread_local Scratch planes;
  return {planes.take(std::int64_t(bytes)), bytes};
}

}  // namespace

bool RecordCache::note_reading(std::int64_t records) {
  constexpr int free_rounds = 3;
  return !has_failed_ && (records_read_ += records) > free_rounds * records_;
}

void RecordCache::keep(std::int64_t piece, std::span<const std::byte> records) try {
  const std::span<std::byte> planes = room_for_planes(records.size());
  transpose_bytes(records.data(), std::ssize(records) / record_bytes_, record_bytes_,
                  planes.data());
  std::unique_lock lock(mutex_);
  if (!file_) file_ = File::temporary();
  const std::int64_t place = std::exchange(size_, size_ + std::ssize(planes));
  lock.unlock();
  file_->write_at(place, planes);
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
  const std::span<std::byte> planes = room_for_planes(to.size());
  file_.value().read_at(place + offset * count, planes);
  transpose_bytes(planes.data(), width, count, to.data());
  return true;
}

std::shared_ptr<RecordCache> RecordCaches::at(std::int64_t address, std::int64_t records,
                                              std::int64_t record_bytes) {
  constexpr std::size_t most_caches = 4;
  const std::scoped_lock lock(mutex_);
  if (!caches_.contains(address) && caches_.size() == most_caches) caches_.clear();
  std::shared_ptr<RecordCache>& cache = caches_[address];
  if (!cache) cache = std::make_shared<RecordCache>(records, record_bytes);
  return cache;
}

}  // namespace nxa
