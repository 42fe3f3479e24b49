#include "formats/zarr/chunk_watch.hpp"

#include <fcntl.h>

#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"

namespace nxa::zarr {
namespace {

constexpr std::size_t most_unchecked_folders = 1024;

}  // namespace

ChunkWatch::ChunkWatch(const Store& store, std::string array)
    : store_(store),
      array_(std::move(array)),
      folder_(File::open(store.path(array_), O_PATH | O_DIRECTORY)),
      metadata_(FileVersion::at(store.path(join_names(array_, v3_key)))) {
  if (!metadata_) metadata_ = FileVersion::at(store.path(join_names(array_, v2_array_key)));
}

void ChunkWatch::note_lookup(const std::string& key) {
  std::string folder = parent_name(key);
  const std::scoped_lock lock(mutex_);
  while (unchecked_folders_.insert(folder).second && folder != array_) folder = parent_name(folder);
  if (unchecked_folders_.size() >= most_unchecked_folders) check_folders();
}

void ChunkWatch::check(const File& chunk) const {
  const FileVersion* peer = metadata_ ? &*metadata_ : nullptr;
  if (!FileVersion::of(chunk).is_written_after(store_.opened_at(), peer)) return;
  check_array_is_there();
  fail_changed(chunk.name());
}

void ChunkWatch::finish() {
  const std::scoped_lock lock(mutex_);
  check_folders();
}

/// The chunks of an array that is gone would pass for absent ones, or be another array's.
void ChunkWatch::check_array_is_there() const {
  const std::filesystem::path path = store_.path(array_);
  const std::optional<FileVersion> named = FileVersion::at(path);
  if (!named || !named->is_same_file(FileVersion::of(folder_)) || !has_metadata(path)) {
    fail("{}: it was replaced or removed while it was read", label_of(store_.name(), array_));
  }
}

void ChunkWatch::check_folders() {
  check_array_is_there();
  for (const std::string& folder : unchecked_folders_) store_.check_folder(folder);
  unchecked_folders_.clear();
}

}  // namespace nxa::zarr
