// Turning the reads of any format into few requests.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "formats/storage/remote/object.hpp"

namespace nxa::remote {

/// What is fetched for a small read, and of an object that is opened.
inline constexpr std::int64_t page_bytes = 64 << 10;

/// Small reads, such as those of metadata, go through pages that all objects share a cache for. A
/// lone reader that goes forward gets more and more pages at a time. Other reads are fetched as
/// they are, in one request with those of their neighbours that come at the same moment.
class ObjectReader {
 public:
  /// `head` is the object's start. It goes into the cache, unless this `keeps_head`.
  ObjectReader(std::shared_ptr<Object> object, std::vector<std::byte> head, bool keeps_head);
  ObjectReader(const ObjectReader&) = delete;
  ObjectReader& operator=(const ObjectReader&) = delete;
  ~ObjectReader();

  [[nodiscard]] const Object& object() const { return *object_; }

  /// Safe from many threads.
  void read(std::int64_t offset, std::span<std::byte> to);

 private:
  struct Wanted;

  /// Returns how far to read ahead.
  [[nodiscard]] std::int64_t begin_read(const Piece& piece);
  void read_pages(Piece piece, std::int64_t ahead);
  void read_with_neighbours(const Piece& piece);
  [[nodiscard]] std::vector<Wanted*> take_neighbours(const Wanted& own);

  std::shared_ptr<Object> object_;
  std::vector<std::byte> head_;

  std::mutex mutex_;
  int readers_ = 0;
  std::int64_t next_offset_ = 0;
  std::int64_t streak_ = 0;  // The bytes that have been read in order.
  std::multimap<std::int64_t, Wanted*> waiting_;
  std::condition_variable fetched_;
};

}  // namespace nxa::remote
