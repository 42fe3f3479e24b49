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
      metadata_key_(
          join_names(array_, store.has_blob(join_names(array_, v3_key)) ? v3_key : v2_array_key)) {
  if (folder_) metadata_ = store.find(metadata_key_).version;
}

void ChunkWatch::note_lookup(const std::string& key, bool is_absent) {
  std::string folder = parent_name(key);
  const std::scoped_lock lock(mutex_);
  ++lookups_;
  has_gaps_ = has_gaps_ || is_absent;
  if (!folder_) return;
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
  // A lone chunk that is there is of one version, which saves a server a request.
  if (folder_ || lookups_ > 1 || has_gaps_) check_folders();
}

bool ChunkWatch::is_array_replaced() const {
  if (folder_) {
    const std::optional<FileVersion> named = store_.find(array_).version;
    return !named || !named->is_same_file(folder_->version()) || !is_node(store_, array_);
  }
  const std::unique_ptr<Blob> metadata = store_.open_whole(metadata_key_, 1);
  return !metadata || metadata->version().is_written_after(store_.opened_at());
}

/// The chunks of an array that is gone would pass for absent ones, or be another array's.
void ChunkWatch::check_array_is_there() const {
  if (!is_array_replaced()) return;
  fail("{}: it was replaced or removed while it was read", label_of(store_.name(), array_));
}

void ChunkWatch::check_folders() {
  check_array_is_there();
  for (const std::string& folder : unchecked_folders_) check_folder(store_, folder);
  unchecked_folders_.clear();
}

}  // namespace nxa::zarr
