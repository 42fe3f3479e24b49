#include "formats/elements/joined_source.hpp"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <utility>

#include "array/memory.hpp"
#include "formats/elements/chunked_source.hpp"
#include "kernels/cast.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

/// Keeps the most recently used members open.
class OpenMembers {
 public:
  explicit OpenMembers(decltype(Members::open) open) : open_(std::move(open)) {}

  /// Waits if every place is in use. `use` must not ask for another member.
  template <class Use>
  void with_member(std::size_t number, Use use) {
    const Lease lease(*this, number);
    Place& place = *lease.place;
    {
      const std::scoped_lock lock(place.opening);
      if (place.source && place.source_number != number) std::exchange(place.source, {})->finish();
      if (!place.source) {
        place.source = open_(number);
        place.source_number = number;
      }
    }
    use(*place.source);
  }

  void finish() {
    for (const Place& place : places_) {
      if (place.source) place.source->finish();
    }
    places_.clear();
  }

 private:
  struct Place {
    std::size_t number = 0;  ///< Of the member that its users want.
    int users = 0;
    std::mutex opening;  ///< Guards the rest, so that opening one member holds up no other.
    std::shared_ptr<Source> source;
    std::size_t source_number = 0;
  };
  using Places = std::list<Place>;

  struct Lease {
    Lease(OpenMembers& from, std::size_t number) : owner(from), place(from.acquire(number)) {}
    Lease(const Lease&) = delete;
    ~Lease() {
      const std::scoped_lock lock(owner.mutex_);
      if (--place->users == 0) owner.freed_.notify_all();
    }

    OpenMembers& owner;
    Places::iterator place;
  };

  Places::iterator acquire(std::size_t number) {
    std::unique_lock lock(mutex_);
    Places::iterator place;
    freed_.wait(lock, [&] {
      place = std::ranges::find(places_, number, &Place::number);
      if (place != places_.end()) return true;
      const bool has_room = std::ssize(places_) < most_open_members;
      place = has_room ? places_.emplace(place) : std::ranges::find(places_, 0, &Place::users);
      return place != places_.end();
    });
    place->number = number;
    ++place->users;
    places_.splice(places_.end(), places_, place);
    return place;
  }

  decltype(Members::open) open_;
  std::mutex mutex_;
  std::condition_variable freed_;
  Places places_;  // The least recently used first.
};

void read_as_dtype(Source& source, const Box& box, const Block& to) {
  const Dtype stored = source.traits().dtype;
  if (stored == to.dtype) return source.read(box, to);
  thread_local Scratch stored_scratch;
  thread_local Scratch cast_scratch;
  const std::int64_t count = to.size();
  std::byte* values = stored_scratch.take(count * width_of(stored));
  source.read(box, dense_block(values, stored, box.count));
  std::byte* cast = cast_scratch.take(count * width_of(to.dtype));
  CastKernel(stored, to.dtype, Overflow::warn)(values, cast, count);
  copy_block(dense_block(cast, to.dtype, box.count), to);
}

class JoinedSource final : public Source {
 public:
  JoinedSource(SourceTraits traits, Members members)
      : Source(std::move(traits)), members_(std::move(members)), open_(members_.open) {}

  void read(const Box& box, const Block& to) override {
    const int axis = members_.axis;
    const std::vector<std::int64_t>& starts = members_.starts;
    for (std::int64_t done = 0; done < box.count[axis];) {
      const std::int64_t index = box.start[axis] + done * box.step[axis];
      const std::size_t number = std::ranges::upper_bound(starts, index) - starts.begin() - 1;
      const std::int64_t count =
          std::min(box.count[axis] - done, ceil_div(starts[number + 1] - index, box.step[axis]));
      Box within = box;
      within.set(axis, index - starts[number], count, box.step[axis]);
      Dims first = Dims::filled(box.rank(), 0);
      first[axis] = done;
      Block part = to.part(first, within.count);
      if (members_.stacked) {
        for (Dims* dims :
             {&within.start, &within.count, &within.step, &part.shape, &part.strides}) {
          dims->erase(axis);
        }
      }
      open_.with_member(number, [&](Source& source) { read_as_dtype(source, within, part); });
      done += count;
    }
  }

  void finish() override { open_.finish(); }

 private:
  Members members_;
  OpenMembers open_;
};

class ChunkedJoin final : public ChunkedSource {
 public:
  ChunkedJoin(const SourceTraits& traits, Members members)
      : ChunkedSource(traits.name, traits.dtype, {traits.layout.shape(), traits.chunks},
                      traits.compressed, traits.read_price),
        joined_(traits, std::move(members)) {}

  void finish() override { joined_.finish(); }

 private:
  void decode_chunk(const Dims& index, ChunkBytes& chunk) override {
    // Chunked members decode in `chunk` too, which is the thread's.
    thread_local ChunkBytes gathered;
    const Dtype dtype = traits().dtype;
    std::byte* data = gathered.next(product(grid().chunk()) * width_of(dtype)).data();
    const Box box = grid().box(index);
    joined_.read(box, {data, dtype, box.count, c_strides(grid().chunk())});
    std::swap(chunk, gathered);
  }

  JoinedSource joined_;
};

}  // namespace

std::shared_ptr<Source> joined_source(SourceTraits traits, Members members) {
  if (!traits.chunks.empty()) return std::make_shared<ChunkedJoin>(traits, std::move(members));
  return std::make_shared<JoinedSource>(std::move(traits), std::move(members));
}

}  // namespace nxa
