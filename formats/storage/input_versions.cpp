#include "formats/storage/input_versions.hpp"

#include "base/fail.hpp"
#include "formats/storage/input_file.hpp"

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
  if (seen.file.expired()) seen.file = file;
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

std::vector<std::shared_ptr<InputFile>> InputVersions::open_files() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<InputFile>> files;
  for (const auto& [path, seen] : seen_) {
    if (std::shared_ptr<InputFile> file = seen.file.lock()) files.push_back(std::move(file));
  }
  return files;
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
