#include "formats/storage/input_versions.hpp"

#include "base/fail.hpp"
#include "formats/storage/input_file.hpp"
#include "team/ledger.hpp"

namespace nxa {
namespace {

void require_same_bytes(std::string_view name, const std::optional<FileVersion>& before,
                        const std::optional<FileVersion>& now) {
  if (before && now ? !now->has_bytes_of(*before) : before || now) fail_changed(name, before, now);
}

}  // namespace

void InputVersions::note(const std::shared_ptr<InputFile>& file) {
  if (!file->version()) return;
  const std::scoped_lock lock(mutex_);
  Seen& seen = enter(file->name(), file->version());
  if (!seen.file.expired()) return;
  seen.file = file;
  std::erase_if(files_, [](const auto& each) { return each.expired(); });
  files_.push_back(file);
}

void InputVersions::note(const std::filesystem::path& path,
                         const std::optional<FileVersion>& version) {
  const std::scoped_lock lock(mutex_);
  enter(path, version);
}

InputVersions::Seen& InputVersions::enter(const std::string& path,
                                          const std::optional<FileVersion>& version) {
  const auto [entry, is_new] = seen_.try_emplace(path, Seen{version});
  if (!is_new) require_same_bytes(path, entry->second.version, version);
  if (is_new) note_in_ledger(path, version ? version->digest() : 0);
  if (noted_) noted_->push_back(path);
  return entry->second;
}

void InputVersions::check() const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, seen] : seen_) {
    if (const std::shared_ptr<InputFile> file = seen.file.lock()) {
      file->check_unchanged();
    } else {
      require_same_bytes(path, seen.version, FileVersion::at(path));
    }
  }
}

void InputVersions::check_reopened(const InputVersions& again) const {
  const std::scoped_lock lock(mutex_, again.mutex_);
  for (const auto& [path, seen] : seen_) {
    const auto found = again.seen_.find(path);
    require_same_bytes(path, seen.version,
                       found != again.seen_.end() ? found->second.version : std::nullopt);
  }
}

InputVersions::Part InputVersions::part_for(const std::function<void()>& open) {
  std::unique_lock lock(mutex_);
  noted_.emplace();
  lock.unlock();
  open();
  lock.lock();

  Part part;
  for (const std::weak_ptr<InputFile>& each : files_) {
    if (std::shared_ptr<InputFile> file = each.lock()) part.open_files.push_back(std::move(file));
  }
  for (const std::string& path : *noted_) {
    const Seen& seen = seen_.at(path);
    if (seen.file.expired()) part.others.emplace_back(path, seen.version);
  }
  noted_.reset();
  return part;
}

void InputVersions::Part::check() const {
  // A check may update what the file is known to hold.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  for (const std::shared_ptr<InputFile>& file : open_files) file->check_unchanged();
  for (const auto& [path, version] : others)
    require_same_bytes(path, version, FileVersion::at(path));
}

void fail_changed(std::string_view name) { fail("{}: it changed while it was read", name); }

void fail_changed(std::string_view name, const std::optional<FileVersion>& before,
                  const std::optional<FileVersion>& now) {
  if (!before) fail("{}: it appeared while the input was read", name);
  if (!now || !now->is_same_file(*before)) {
    fail("{}: it was replaced or removed while it was read", name);
  }
  if (now->size() < before->size()) fail("{}: it changed or was cut off while it was read", name);
  fail_changed(name);
}

}  // namespace nxa
