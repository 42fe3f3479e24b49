#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <unordered_map>

namespace nxa {

/// The most recently used of an array's decoded chunks, shared by threads. Each thread holds on to
/// its latest ones, up to its share of the capacity: else one that moves on to a new chunk would
/// often evict the one that another is halfway through, and keep the one that it is done with.
template <class Chunk>
class ChunkCache {
 public:
  /// Overwrites a new Chunk, or an evicted one whose memory it may reuse.
  using Decode = std::function<void(Chunk&)>;
  using Use = std::function<void(const Chunk&)>;

  /// Frees the chunks beyond `chunks`. Those in use stay, so each thread may add one to that.
  void set_capacity(std::int64_t chunks) {
    const std::lock_guard lock(mutex_);
    capacity_ = chunks;
    for (auto& [thread, held] : held_) let_go(held, 0);
    held_.clear();
    trim();
  }

  [[nodiscard]] std::int64_t capacity() const {
    const std::lock_guard lock(mutex_);
    return capacity_;
  }

  /// Calls `use` with the chunk `number`, after `decode` if it is not here. Both run beside other
  /// threads' calls, but a thread that wants a chunk that another is decoding waits for it.
  void with_chunk(std::int64_t number, const Decode& decode, const Use& use) {
    const auto entry = acquire(number);
    try {
      std::unique_lock decoding(entry->decoding);
      if (!entry->decoded) decode(entry->chunk);
      entry->decoded = true;
      decoding.unlock();
      use(entry->chunk);
    } catch (...) {
      release(entry);
      throw;
    }
    release(entry);
  }

 private:
  struct Entry {
    std::int64_t number = 0;
    int users = 0;
    std::mutex decoding;
    bool decoded = false;
    Chunk chunk;
  };
  using Entries = std::list<Entry>;
  using Place = typename Entries::iterator;
  using Held = std::deque<Place>;  ///< The oldest first. Each counts as a user.

  Place acquire(std::int64_t number) {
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

  void release(Place entry) {
    const std::lock_guard lock(mutex_);
    drop_user(entry);
    trim();
  }

  // These are called with the mutex locked.

  void drop_user(Place entry) {
    if (--entry->users == 0) idle_.splice(idle_.end(), busy_, entry);
  }

  void let_go(Held& held, std::int64_t keeping) {
    for (; std::ssize(held) > keeping; held.pop_front()) drop_user(held.front());
  }

  void trim() {
    while (!idle_.empty() && std::ssize(by_number_) > capacity_) {
      by_number_.erase(idle_.front().number);
      idle_.pop_front();
    }
  }

  mutable std::mutex mutex_;
  std::int64_t capacity_ = 0;
  Entries busy_;
  Entries idle_;  // The least recently used first.
  std::unordered_map<std::int64_t, Place> by_number_;
  std::unordered_map<std::thread::id, Held> held_;
};

}  // namespace nxa
