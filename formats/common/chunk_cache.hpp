#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "array/memory.hpp"

namespace nxa {

/// The most recently used of an array's decoded chunks, shared by threads. Each thread holds on to
/// its latest ones, up to its share of the capacity: else one that moves on to a new chunk would
/// often evict the one that another is halfway through, and keep the one that it is done with.
class ChunkCache {
 public:
  /// Leaves a chunk at the start of `memory`, which an evicted chunk may have had before.
  using Decode = std::function<void(Scratch& memory)>;
  using Use = std::function<void(const std::byte* chunk)>;

  /// Frees the chunks beyond `chunks`. Those in use stay, so each thread may add one to that.
  void set_capacity(std::int64_t chunks);
  [[nodiscard]] std::int64_t capacity() const;

  /// Calls `use` with the chunk `number`, after `decode` if it is not here. Both run beside other
  /// threads' calls, but a thread that wants a chunk that another is decoding waits for it.
  void with_chunk(std::int64_t number, const Decode& decode, const Use& use);

 private:
  struct Entry {
    std::int64_t number = 0;
    int users = 0;
    std::mutex decoding;
    bool decoded = false;
    Scratch memory;
  };
  using Entries = std::list<Entry>;
  using Held = std::deque<Entries::iterator>;  ///< The oldest first. Each counts as a user.

  Entries::iterator acquire(std::int64_t number);
  void release(Entries::iterator entry);

  // These are called with the mutex locked.
  void drop_user(Entries::iterator entry);
  void let_go(Held& held, std::int64_t keeping);
  void trim();

  mutable std::mutex mutex_;
  std::int64_t capacity_ = 0;
  Entries busy_;
  Entries idle_;  // The least recently used first.
  std::unordered_map<std::int64_t, Entries::iterator> by_number_;
  std::unordered_map<std::thread::id, Held> held_;
};

}  // namespace nxa
