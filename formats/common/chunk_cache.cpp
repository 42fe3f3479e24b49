#include "formats/common/chunk_cache.hpp"

#include <algorithm>

namespace nxa {

void ChunkCache::set_capacity(std::int64_t chunks) {
  const std::lock_guard lock(mutex_);
  capacity_ = chunks;
  for (auto& [thread, held] : held_) let_go(held, 0);
  held_.clear();
  trim();
}

std::int64_t ChunkCache::capacity() const {
  const std::lock_guard lock(mutex_);
  return capacity_;
}

void ChunkCache::with_chunk(std::int64_t number, const Decode& decode, const Use& use) {
  const auto entry = acquire(number);
  try {
    std::unique_lock decoding(entry->decoding);
    if (!entry->decoded) decode(entry->memory);
    entry->decoded = true;
    const std::byte* chunk = entry->memory.take(0);
    decoding.unlock();
    use(chunk);
  } catch (...) {
    release(entry);
    throw;
  }
  release(entry);
}

ChunkCache::Entries::iterator ChunkCache::acquire(std::int64_t number) {
  const std::lock_guard lock(mutex_);
  const auto [place, is_new_thread] = held_.try_emplace(std::this_thread::get_id());
  const std::int64_t share = capacity_ / std::ssize(held_);
  if (is_new_thread) {
    for (auto& [thread, held] : held_) let_go(held, share);
  }
  Held& own = place->second;
  const bool is_latest = !own.empty() && own.back()->number == number;
  if (!is_latest) let_go(own, std::max<std::int64_t>(share - 1, 0));

  auto found = by_number_.find(number);
  if (found == by_number_.end()) {
    if (idle_.empty() || std::ssize(by_number_) < capacity_) {
      idle_.emplace_front();
    } else {
      by_number_.erase(idle_.front().number);
    }
    idle_.front().number = number;
    idle_.front().decoded = false;
    found = by_number_.emplace(number, idle_.begin()).first;
  }
  const auto entry = found->second;
  if (entry->users++ == 0) busy_.splice(busy_.end(), idle_, entry);
  if (!is_latest && share > 0) {
    ++entry->users;
    own.push_back(entry);
  }
  return entry;
}

void ChunkCache::release(Entries::iterator entry) {
  const std::lock_guard lock(mutex_);
  drop_user(entry);
  trim();
}

void ChunkCache::drop_user(Entries::iterator entry) {
  if (--entry->users == 0) idle_.splice(idle_.end(), busy_, entry);
}

void ChunkCache::let_go(Held& held, std::int64_t keeping) {
  for (; std::ssize(held) > keeping; held.pop_front()) drop_user(held.front());
}

void ChunkCache::trim() {
  while (!idle_.empty() && std::ssize(by_number_) > capacity_) {
    by_number_.erase(idle_.front().number);
    idle_.pop_front();
  }
}

}  // namespace nxa
