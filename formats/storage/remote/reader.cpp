#include "formats/storage/remote/reader.hpp"

#include <algorithm>
#include <future>

#include "array/axes.hpp"
#include "base/fail.hpp"

namespace nxa::remote {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t page_cache_bytes = 12 << 20;
constexpr std::int64_t most_read_ahead = 4 << 20;

/// Past this, a request's bytes take longer than its latency.
constexpr std::int64_t most_merged_bytes = 2 << 20;
constexpr auto wait_for_neighbours = 2ms;

using Bytes = std::shared_future<std::vector<std::byte>>;

/// Pages of one object that one request brings.
struct Extent {
  std::int64_t offset = 0;
  std::int64_t size = 0;
  Bytes bytes;
  std::int64_t last_use = 0;
};

class PageCache {
 public:
  /// The extent that holds `offset`, if there is one.
  std::optional<Extent> find(const Object& object, std::int64_t offset) {
    const std::scoped_lock lock(mutex_);
    return find_locked(object, offset);
  }

  /// The same, or else a new one from its page up to `past`, which the caller must fetch.
  std::pair<Extent, bool> claim(const Object& object, std::int64_t offset, std::int64_t past,
                                const Bytes& bytes) {
    const std::scoped_lock lock(mutex_);
    if (const std::optional<Extent> found = find_locked(object, offset)) return {*found, false};
    const auto next = extents_.upper_bound({&object, offset});
    if (next != extents_.end() && next->first.first == &object)
      past = std::min(past, next->first.second);
    const std::int64_t first = offset / page_bytes * page_bytes;
    const Extent extent{first, past - first, bytes, ++uses_};
    while (!extents_.empty() && held_ + weight_of(extent) > page_cache_bytes) {
      drop(std::ranges::min_element(extents_, {}, [](auto& each) { return each.second.last_use; }));
    }
    held_ += weight_of(extent);
    extents_.emplace(std::pair(&object, first), extent);
    return {extent, true};
  }

  void forget(const Object& object) {
    const std::scoped_lock lock(mutex_);
    auto next = extents_.lower_bound({&object, 0});
    while (next != extents_.end() && next->first.first == &object) drop(next++);
  }

 private:
  using Extents = std::map<std::pair<const Object*, std::int64_t>, Extent>;

  static std::int64_t weight_of(const Extent& extent) { return extent.size + 4096; }

  std::optional<Extent> find_locked(const Object& object, std::int64_t offset) {
    auto found = extents_.upper_bound({&object, offset});
    if (found == extents_.begin()) return std::nullopt;
    --found;
    if (found->first.first != &object) return std::nullopt;
    if (offset >= found->second.offset + found->second.size) return std::nullopt;
    found->second.last_use = ++uses_;
    return found->second;
  }

  void drop(Extents::iterator extent) {
    held_ -= weight_of(extent->second);
    extents_.erase(extent);
  }

  std::mutex mutex_;
  Extents extents_;
  std::int64_t held_ = 0;
  std::int64_t uses_ = 0;
};

PageCache& page_cache() {
  static PageCache& cache = *new PageCache;  // It outlives every reader.
  return cache;
}

/// Fills the start of the piece from `bytes`, which lie at `offset`, and returns the rest.
Piece after_copying(const Piece& piece, std::span<const std::byte> bytes, std::int64_t offset) {
  const std::int64_t count = std::min(offset + std::ssize(bytes), piece.past()) - piece.offset;
  if (count <= 0) return piece;
  std::ranges::copy(bytes.subspan(piece.offset - offset, count), piece.to.begin());
  return {piece.offset + count, piece.to.subspan(count)};
}

}  // namespace

struct ObjectReader::Wanted {
  Piece piece;
  bool is_taken = false;
  bool is_done = false;
  std::exception_ptr failure;
};

ObjectReader::ObjectReader(std::shared_ptr<Object> object, std::vector<std::byte> head,
                           bool keeps_head)
    : object_(std::move(object)), head_(std::move(head)) {
  // The cache holds whole pages.
  if (keeps_head || std::ssize(head_) != std::min(page_bytes, object_->size()) || head_.empty())
    return;
  std::promise<std::vector<std::byte>> page;
  page_cache().claim(*object_, 0, std::ssize(head_), page.get_future());
  page.set_value(std::exchange(head_, {}));
}

ObjectReader::~ObjectReader() { page_cache().forget(*object_); }

void ObjectReader::read(std::int64_t offset, std::span<std::byte> to) {
  if (offset < 0 || offset + std::ssize(to) > object_->size()) {
    fail_damaged("{}: the file is cut off: it has {} bytes, but needs {}", object_->address(),
                 object_->size(), offset + std::ssize(to));
  }
  Piece piece = after_copying({offset, to}, head_, 0);
  if (piece.to.empty()) return;
  if (object_->is_spooled()) return object_->fetch({&piece, 1});

  const std::int64_t ahead = begin_read(piece);
  const std::shared_ptr<void> end_read(nullptr, [this](void* /*nothing*/) {
    const std::scoped_lock lock(mutex_);
    --readers_;
  });
  while (!piece.to.empty()) {
    const std::optional<Extent> extent = page_cache().find(*object_, piece.offset);
    if (!extent) break;
    piece = after_copying(piece, extent->bytes.get(), extent->offset);
  }
  if (piece.to.empty()) return;
  if (std::ssize(piece.to) < std::max(page_bytes / 2, ahead)) return read_pages(piece, ahead);
  read_with_neighbours(piece);
}

std::int64_t ObjectReader::begin_read(const Piece& piece) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t gap = piece.offset - next_offset_;
  const bool goes_on = ++readers_ == 1 && gap >= -page_bytes && gap <= page_bytes;
  const std::int64_t ahead = goes_on ? std::min(streak_, most_read_ahead) : 0;
  streak_ = goes_on ? std::max<std::int64_t>(streak_ + piece.past() - next_offset_, 0) : 0;
  next_offset_ = piece.past();
  return ahead;
}

void ObjectReader::read_pages(Piece piece, std::int64_t ahead) {
  const std::int64_t past = std::max(piece.past(), piece.offset + ahead);
  while (!piece.to.empty()) {
    std::promise<std::vector<std::byte>> promise;
    const auto [extent, is_new] = page_cache().claim(
        *object_, piece.offset, std::min(ceil_div(past, page_bytes) * page_bytes, object_->size()),
        promise.get_future());
    if (is_new) {
      try {
        std::vector<std::byte> bytes(extent.size);
        const Piece pages{extent.offset, bytes};
        object_->fetch({&pages, 1});
        promise.set_value(std::move(bytes));
      } catch (...) {
        promise.set_exception(std::current_exception());
      }
    }
    piece = after_copying(piece, extent.bytes.get(), extent.offset);
  }
}

void ObjectReader::read_with_neighbours(const Piece& piece) {
  if (2 * std::ssize(piece.to) > most_merged_bytes) return object_->fetch({&piece, 1});
  Wanted own{piece};
  std::unique_lock lock(mutex_);
  waiting_.emplace(piece.offset, &own);
  if (!fetched_.wait_for(lock, wait_for_neighbours, [&] { return own.is_taken; })) {
    const std::vector<Wanted*> group = take_neighbours(own);
    lock.unlock();
    std::exception_ptr failure;
    try {
      std::vector<Piece> pieces(group.size());
      std::ranges::transform(group, pieces.begin(), &Wanted::piece);
      object_->fetch(pieces);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    for (Wanted* each : group) *each = {each->piece, true, true, failure};
    fetched_.notify_all();
  }
  fetched_.wait(lock, [&] { return own.is_done; });
  if (own.failure) std::rethrow_exception(own.failure);
}

/// In order, with `own` among them.
std::vector<ObjectReader::Wanted*> ObjectReader::take_neighbours(const Wanted& own) {
  auto first = waiting_.lower_bound(own.piece.offset);
  while (first->second != &own) ++first;
  auto last = first;
  const auto can_join = [&](auto before, auto after, auto from, auto to) {
    const std::int64_t gap = after->first - before->second->piece.past();
    return gap >= 0 && gap <= page_bytes &&
           to->second->piece.past() - from->first <= most_merged_bytes;
  };
  while (first != waiting_.begin() && can_join(std::prev(first), first, std::prev(first), last))
    --first;
  while (std::next(last) != waiting_.end() &&
         can_join(last, std::next(last), first, std::next(last)))
    ++last;
  std::vector<Wanted*> group;
  for (const auto end = std::next(last); first != end; first = waiting_.erase(first)) {
    group.emplace_back(first->second)->is_taken = true;
  }
  return group;
}

}  // namespace nxa::remote
