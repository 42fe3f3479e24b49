#include "formats/zarr/store.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/storage/descriptor.hpp"
#include "formats/storage/external.hpp"

namespace nxa::zarr {

namespace fs = std::filesystem;

namespace {

/// A server stamps files by its own clock, so one that was just written may seem to be from later.
std::chrono::seconds clock_allowance(const File& folder) {
  constexpr std::array<std::uint32_t, 6> local{EXT4_SUPER_MAGIC,  XFS_SUPER_MAGIC,
                                               BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                               TMPFS_MAGIC,       OVERLAYFS_SUPER_MAGIC};
  struct statfs system{};
  const bool is_local = fstatfs(folder.descriptor(), &system) == 0 &&
                        std::ranges::count(local, std::uint32_t(system.f_type)) > 0;
  return std::chrono::seconds(is_local ? 0 : 2);
}

}  // namespace

bool is_metadata_file(std::string_view name) {
  return name == v3_key || name == v2_array_key || name == v2_group_key ||
         name == v2_attributes_key || name == ".zmetadata";
}

bool has_metadata(const fs::path& folder) {
  return std::ranges::any_of(std::array{v3_key, v2_array_key, v2_group_key}, [&](auto key) {
    std::error_code ignored;
    return fs::is_regular_file(folder / key, ignored);
  });
}

bool is_node_name(std::string_view name) {
  const fs::path path = name;
  return name.find('\0') == name.npos && name == clean_name(name) &&
         std::none_of(path.begin(), path.end(), [](const fs::path& part) {
           return part == "." || part == ".." || is_metadata_file(part.native());
         });
}

Store::Store(const fs::path& folder, std::string name, bool allow_external,
             std::shared_ptr<InputVersions> versions)
    : folder_(folder),
      name_(std::move(name)),
      root_(File::open(folder, O_PATH | O_DIRECTORY)),
      allow_external_(allow_external),
      versions_(std::move(versions)),
      opened_at_(std::chrono::system_clock::now() + clock_allowance(root_)) {
  while (name_.size() > 1 && name_.ends_with('/')) name_.pop_back();
}

void Store::check_folder(const std::string& key) const {
  const std::optional<FileVersion> folder = FileVersion::at(path(key));
  if (folder && folder->is_written_after(opened_at_)) fail_changed(join_names(name_, key));
}

std::optional<File> Store::open(const std::string& key) const {
  // Without O_NONBLOCK, a FIFO would wait for a writer.
  open_how how{.flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
               .resolve = RESOLVE_NO_SYMLINKS};
  const auto descriptor = syscall(SYS_openat2, root_.descriptor(), key.c_str(), &how, sizeof how);
  if (descriptor < 0 && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  if (descriptor < 0) return open_through_links(key);
  File file(int(descriptor), join_names(name_, key));
  if (!S_ISREG(status_of(file).st_mode)) fail("{}: it is not a regular file", file.name());
  return file;
}

std::optional<File> Store::open_through_links(const std::string& key) const {
  if (find_external(folder_ / "", key, allow_external_)) return File::open(path(key), O_RDONLY);

  // Data that has yet to be fetched, as with git-annex, must not read as the fill value.
  fs::path above = folder_;
  for (const fs::path& part : fs::path(key)) {
    above /= part;
    std::error_code error;
    if (fs::status(above, error).type() != fs::file_type::not_found) continue;
    if (fs::is_symlink(above, error)) fail("{}: it is a symlink to nothing", above.string());
    return std::nullopt;
  }
  return File::open(path(key), O_RDONLY);
}

std::optional<JsonValue> Store::read_json(const std::string& key) const {
  const std::optional<File> file = open(key);
  if (!file) return std::nullopt;
  if (versions_) versions_->note(path(key), FileVersion::of(*file));
  try {
    check_json_size(file->size());
    std::string text(file->size(), '\0');
    file->read_at(0, std::as_writable_bytes(std::span(text)));
    return parse_json(text);
  } catch (const Error&) {
    rethrow_in(file->name());
  }
}

std::vector<std::string> Store::folders_in(const std::string& key) const {
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path(key), error)) {
    std::error_code ignored;
    if (entry.is_directory(ignored)) names.push_back(entry.path().filename());
  }
  if (error) fail("{}: cannot list the folder: {}", join_names(name_, key), error.message());
  std::ranges::sort(names);
  return names;
}

std::int64_t Store::chunk_bytes(const std::string& key) const {
  std::int64_t total = 0;
  std::error_code error;
  const auto options = fs::directory_options::skip_permission_denied;
  for (const auto& entry : fs::recursive_directory_iterator(path(key), options, error)) {
    if (!entry.is_regular_file(error) || is_metadata_file(entry.path().filename().native())) {
      continue;
    }
    const std::uintmax_t bytes = entry.file_size(error);
    if (!error) total += std::int64_t(bytes);
  }
  return total;
}

bool Store::has_only_metadata(const std::string& key) const {
  std::error_code error;
  const fs::directory_iterator entries(path(key), error);
  return !error && std::all_of(begin(entries), end(entries), [](const fs::directory_entry& entry) {
    return is_metadata_file(entry.path().filename().native());
  });
}

}  // namespace nxa::zarr
