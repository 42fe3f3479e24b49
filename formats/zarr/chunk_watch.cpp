#include "formats/zarr/chunk_watch.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/zarr/keys.hpp"

namespace nxa::zarr {
namespace {

constexpr std::size_t most_unchecked_folders = 1024;

}  // namespace

void check_folder(const Store& store, const std::string& folder) {
  const std::optional<FileVersion> version = store.find(folder).version;
  if (version && version->is_written_after(store.opened_at())) {
    fail_changed(join_names(store.name(), folder));
  }
}

ChunkWatch::ChunkWatch(const Store& store, std::string array)
    : store_(store),
      array_(std::move(array)),
      folder_(store.hold(array_)),
      metadata_(store.find(join_names(array_, v3_key)).version) {
  if (!metadata_) metadata_ = store.find(join_names(array_, v2_array_key)).version;
}

void ChunkWatch::note_lookup(const std::string& key) {
  std::string folder = parent_name(key);
  const std::scoped_lock lock(mutex_);
  while (unchecked_folders_.insert(folder).second && folder != array_) folder = parent_name(folder);
  if (unchecked_folders_.size() >= most_unchecked_folders) check_folders();
}

void ChunkWatch::check(const Blob& chunk) const {
  const FileVersion* peer = metadata_ ? &*metadata_ : nullptr;
  if (!chunk.version().is_written_after(store_.opened_at(), peer)) return;
  check_array_is_there();
  fail_changed(chunk.name());
}

void ChunkWatch::finish() {
  const std::scoped_lock lock(mutex_);
  check_folders();
}

/// The chunks of an array that is gone would pass for absent ones, or be another array's.
void ChunkWatch::check_array_is_there() const {
  const std::optional<FileVersion> named = store_.find(array_).version;
  const bool is_replaced = folder_ && (!named || !named->is_same_file(folder_->version()));
  if (is_replaced || !is_node(store_, array_)) {
    fail("{}: it was replaced or removed while it was read", label_of(store_.name(), array_));
  }
}

void ChunkWatch::check_folders() {
  check_array_is_there();
  for (const std::string& folder : unchecked_folders_) check_folder(store_, folder);
  unchecked_folders_.clear();
}

}  // namespace nxa::zarr
