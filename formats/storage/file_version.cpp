#include "formats/storage/file_version.hpp"

#include <mutex>
#include <vector>

#include "formats/storage/descriptor.hpp"
#include "formats/storage/remote/remote.hpp"

namespace nxa {
namespace {

std::mutex own_additions_mutex;
std::vector<const FileVersion*> before_own_additions;

/// Seconds past the range of a Time wrap around, and so still tell two times apart.
FileVersion::Time time_of(const timespec& time) {
  const std::uint64_t count = std::uint64_t(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
  return FileVersion::Time(std::chrono::nanoseconds(count));
}

}  // namespace

FileVersion::FileVersion(const struct stat& status)
    : device_(status.st_dev),
      inode_(status.st_ino),
      size_(status.st_size),
      modified_(time_of(status.st_mtim)),
      changed_(time_of(status.st_ctim)),
      links_(status.st_nlink),
      mode_(status.st_mode),
      owner_(status.st_uid),
      group_(status.st_gid) {}

FileVersion FileVersion::of(const struct stat& status) {
  const FileVersion version(status);
  const std::scoped_lock lock(own_additions_mutex);
  for (const FileVersion* before : before_own_additions) {
    if (before->is_same_file(version)) return *before;
  }
  return version;
}

FileVersion FileVersion::of(const File& file) { return of(status_of(file)); }

FileVersion FileVersion::of_remote(const std::string& address, std::int64_t size,
                                   const std::string& tag, Time written) {
  const struct stat nothing{};
  FileVersion version(nothing);
  version.device_ = ~dev_t{0};
  version.inode_ = std::hash<std::string>()(address);
  version.size_ = size;
  version.modified_ = version.changed_ = written;
  version.tag_ = std::hash<std::string>()(tag);
  return version;
}

std::optional<FileVersion> FileVersion::at(const std::filesystem::path& path) {
  if (remote::is_url(path.native())) return remote::version_at(path);
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return of(status);
}

bool FileVersion::has_bytes_of(const FileVersion& earlier, bool renamed) const {
  return is_same_file(earlier) && size_ == earlier.size_ && tag_ == earlier.tag_ &&
         modified_ == earlier.modified_ &&
         (changed_ == earlier.changed_ || renamed || !has_links_and_rights_of(earlier));
}

bool FileVersion::is_written_after(Time time, const FileVersion* peer) const {
  // A time in the future is from another clock, and tells nothing.
  if (changed_ <= time || changed_ > std::chrono::system_clock::now()) return false;
  return modified_ > time || (peer != nullptr && has_links_and_rights_of(*peer));
}

bool FileVersion::has_links_and_rights_of(const FileVersion& other) const {
  return links_ == other.links_ && mode_ == other.mode_ && owner_ == other.owner_ &&
         group_ == other.group_;
}

OwnAddition::OwnAddition(const File& file) : before_(FileVersion::of(file)) {
  const std::scoped_lock lock(own_additions_mutex);
  before_own_additions.push_back(&before_);
}

OwnAddition::~OwnAddition() {
  const std::scoped_lock lock(own_additions_mutex);
  std::erase(before_own_additions, &before_);
}

}  // namespace nxa
