#include "formats/hdf5/object.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <tuple>
#include <vector>

#include "base/names.hpp"
#include "formats/hdf5/remote_driver.hpp"
#include "formats/storage/destination.hpp"
#include "formats/storage/external.hpp"

namespace nxa::hdf5 {
namespace {

namespace fs = std::filesystem;

// As many soft and external links as Linux follows for one name.
constexpr int most_hops = 40;

/// The library does without a lock only after ENOSYS, which is not what NFS says.
hid_t open_with_lock_if_any(const fs::path& path, bool unnamed) {
  const Id access = file_access(unnamed);
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
  if (file < 0 && !means_no_locks(errno)) throw_library_error();
  if (file >= 0) return file;
  check(H5Pset_file_locking(access, false, /*ignore_when_disabled=*/true));
  return check(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
}

Id open_for_reading(InputFile& input) {
  try {
    return Id(input.is_remote()
                  ? open_remote(input, file_access(/*unnamed=*/true))
                  : open_with_lock_if_any(input.seekable_path(), !input.has_folder()));
  } catch (const Obstacle& obstacle) {
    const std::string_view cause = obstacle.what();
    if (const std::size_t at = cause.find("stored_eof = "); at != std::string_view::npos) {
      throw Obstacle(fmt::format("the file is cut off: it has {} bytes, but needs {}", input.size(),
                                 cause.substr(cause.find_first_of("0123456789", at))),
                     Obstacle::Kind::damage);
    }
    if (cause.find("lock file") != std::string_view::npos) {
      throw Obstacle(
          "another program has it open for writing; to read it all the same, set "
          "HDF5_USE_FILE_LOCKING=FALSE");
    }
    throw Obstacle(fmt::format("not an HDF5 file, or a damaged or cut-off one ({})", cause),
                   obstacle.kind());
  }
}

/// Of the files that are open. The library's lock guards it.
std::vector<std::weak_ptr<const FileVersion>> open_versions;

/// All openings of a file share what the library has cached of it, for as long as any lasts. So
/// they share the version that this is of, and another version cannot be opened meanwhile.
std::shared_ptr<const FileVersion> share_cached_version(const InputFile& input) {
  if (!input.version()) return nullptr;
  std::erase_if(open_versions, [](const auto& version) { return version.expired(); });
  for (const auto& version : open_versions) {
    std::shared_ptr<const FileVersion> cached = version.lock();
    if (!cached || !cached->is_same_file(*input.version())) continue;
    if (!input.version()->has_bytes_of(*cached)) fail_changed(input.name());
    return cached;
  }
  auto version = std::make_shared<const FileVersion>(*input.version());
  open_versions.push_back(version);
  return version;
}

/// Only a dataset with files of raw data gets access properties: while it is open with them, the
/// library cannot open it without, as it does to follow a reference or to list attributes.
Id open_member(const Object& group, const std::string& name) {
  if (const hid_t found = H5Oopen(group.id, name.c_str(), H5P_DEFAULT); found >= 0) {
    Id object(found);
    if (H5Iget_type(object) != H5I_DATASET) return object;
    // One whose properties are unreadable is still listed.
    const hid_t properties = H5Dget_create_plist(object);
    if (properties < 0 || H5Pget_external_count(Id(properties)) <= 0) return object;
  }
  const hid_t dataset = H5Dopen2(group.id, name.c_str(), group.file->object_access());
  return Id(dataset >= 0 ? dataset : H5Oopen(group.id, name.c_str(), H5P_DEFAULT));
}

std::string link_value(hid_t group, const std::string& name, const H5L_info_t& info) {
  std::string value(info.u.val_size, '\0');
  check(H5Lget_val(group, name.c_str(), value.data(), value.size(), H5P_DEFAULT));
  return value;
}

/// Follows links, as many as most_hops in all.
class Walk {
 public:
  std::optional<Object> link(const Object& group, const std::string& name) {
    if (!group.is_group()) return std::nullopt;
    H5L_info_t info{};
    if (H5Lget_info(group.id, name.c_str(), &info, H5P_DEFAULT) < 0) {
      if (check(H5Lexists(group.id, name.c_str(), H5P_DEFAULT)) == 0) return std::nullopt;
      throw Obstacle("a damaged link", Obstacle::Kind::damage);
    }
    if (info.type == H5L_TYPE_HARD) return Object{group.file, open_member(group, name)};
    if (info.type != H5L_TYPE_SOFT && info.type != H5L_TYPE_EXTERNAL) {
      throw BrokenLink("a user-defined link");
    }
    if (++hops_ > most_hops) throw BrokenLink("a loop of links");
    const std::string value = link_value(group.id, name, info);
    return info.type == H5L_TYPE_SOFT ? soft_link(group, value.c_str())
                                      : external_link(group, value);
  }

  std::optional<Object> path(const Object& group, std::string_view text) {
    std::optional<Object> object = text.starts_with('/') ? root_of(group.file) : group;
    for (const std::string& name : split_path(text)) {
      if (object) object = link(*object, name);
    }
    return object;
  }

 private:
  Object soft_link(const Object& group, const char* target) {
    if (std::optional<Object> object = path(group, target)) return *object;
    throw BrokenLink(fmt::format("a broken link to '{}'", target));
  }

  Object external_link(const Object& group, const std::string& value) {
    const char* file_name = nullptr;
    const char* target = nullptr;
    check(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file_name, &target));
    const std::shared_ptr<OpenFile> file = group.file->open_linked(file_name);
    if (!file) throw BrokenLink(fmt::format("a broken link to the missing file '{}'", file_name));
    if (std::optional<Object> object = path(root_of(file), target)) return *object;
    throw BrokenLink(fmt::format("a broken link to '{}:{}'", file_name, target));
  }

  int hops_ = 0;
};

}  // namespace

Id file_access(bool unnamed) {
  Id access(H5Pcreate(H5P_FILE_ACCESS));
  if (unnamed) check(H5Pset_fapl_stdio(access));
  check(H5Pset_file_locking(access, !unnamed, /*ignore_when_disabled=*/true));

  // Each chunk is asked for whole, and kept by the caller if that pays.
  check(H5Pset_cache(access, 0, 0, 0, 1.0));

  // The cache counts bytes as stored; in memory its entries take up to 15 times as many.
  constexpr std::size_t cache_bytes = 256 << 10;
  H5AC_cache_config_t cache{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  check(H5Pget_mdc_config(access, &cache));
  cache.set_initial_size = true;
  cache.initial_size = cache.min_size = cache.max_size = cache_bytes;
  check(H5Pset_mdc_config(access, &cache));
  return access;
}

bool is_open_for_reading(const FileVersion& file) {
  const Lock lock;
  return std::ranges::any_of(open_versions, [&](const auto& each) {
    const std::shared_ptr<const FileVersion> version = each.lock();
    return version && version->is_same_file(file);
  });
}

OpenFile::OpenFile(std::shared_ptr<InputFile> input, bool allow_external)
    : input_(std::move(input)),
      allow_external_(allow_external),
      cached_version_(share_cached_version(*input_)),
      object_access_(H5Pcreate(H5P_DATASET_ACCESS)) {
  input_->spool();
  id_ = open_for_reading(*input_);
  if (input_->is_remote()) {
    identity_ = {~std::uint64_t{0}, std::hash<std::string>()(input_->name())};
    return;
  }
  const fs::path path = input_->seekable_path();
  if (input_->has_folder()) check(H5Pset_efile_prefix(object_access_, "${ORIGIN}"));
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw Obstacle(std::generic_category().message(errno));
  // The library has opened it by its path, which may have led elsewhere by then.
  if (input_->has_folder() && input_->version() &&
      !FileVersion::of(status).is_same_file(*input_->version())) {
    fail_changed(input_->name());
  }
  identity_ = {status.st_dev, status.st_ino};
}

void OpenFile::check_length() const {
  if (!input_->is_remote()) std::ignore = input_->peek(input_->size() - 1, 1);
}

std::optional<std::int64_t> OpenFile::raw_file_size(const std::string& name) const {
  // The library would look for it in the local file system.
  if (input_->is_remote())
    throw Obstacle(fmt::format("data in the file '{}', beside a remote one", name));
  if (!find(name)) return std::nullopt;
  const fs::path path = input_->has_folder() ? input_->path().parent_path() / name : fs::path(name);
  const std::optional<FileVersion> version = FileVersion::at(path);
  input_->versions()->note(path, version);
  return version ? std::optional(version->size()) : std::nullopt;
}

std::optional<fs::path> OpenFile::find(const std::string& name) const {
  try {
    return find_external(*input_, name, allow_external_);
  } catch (const Error& error) {
    throw Obstacle(without_start(error.message(), input_->name() + ": "));
  }
}

std::shared_ptr<OpenFile> OpenFile::open_linked(const std::string& name) const {
  const auto open = [&](const fs::path& path) {
    try {
      return std::make_shared<OpenFile>(input_->open_part(path), allow_external_);
    } catch (const Error& error) {
      throw Obstacle(compose("the linked file '{}': {}", name, error.message()));
    }
  };
  if (input_->is_remote()) {
    const auto address = find(name.starts_with('/') ? last_part(name) : name);
    return address ? open(*address) : nullptr;
  }
  // The library looks in these places for a virtual dataset's sources, so the file that it will
  // find is the one that must pass the rule. Files that were moved together keep their links.
  std::error_code ignored;
  fs::path wanted = name;
  if (wanted.is_absolute() && !fs::exists(wanted, ignored)) wanted = wanted.filename();
  const fs::path own = input_->has_folder() ? input_->path() : fs::path();
  const fs::path beside = own.parent_path() / wanted;
  for (const fs::path& path :
       {beside, wanted, fs::canonical(own, ignored).parent_path() / wanted}) {
    if (!fs::exists(path, ignored) || !find(path == beside ? wanted : fs::absolute(path))) {
      input_->versions()->note(path, std::nullopt);
      continue;
    }
    return open(path);
  }
  return nullptr;
}

Object::Identity Object::identity() const {
  Identity identity{file->identity()[0], file->identity()[1]};
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info{};
  check(H5Oget_info3(id, &info, H5O_INFO_BASIC));
  static_assert(sizeof info.token == 2 * sizeof identity[0]);
  std::memcpy(&identity[2], &info.token, sizeof info.token);
#else
  H5O_info_t info{};
  check(H5Oget_info2(id, &info, H5O_INFO_BASIC));
  identity[2] = info.addr;
#endif
  return identity;
}

Object root_of(const std::shared_ptr<OpenFile>& file) {
  return {file, Id(H5Gopen2(file->id(), "/", H5P_DEFAULT))};
}

std::vector<std::string> split_path(std::string_view path) {
  std::vector<std::string> names;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    if (!name.empty() && name != ".") names.emplace_back(name);
    path.remove_prefix(std::min(name.size() + 1, path.size()));
  }
  return names;
}

std::vector<Link> links_of(hid_t group) {
  std::vector<Link> links;
  const auto add = [](hid_t, const char* name, const H5L_info_t* info, void* list) -> herr_t {
    static_cast<std::vector<Link>*>(list)->push_back(
        {name, info->type == H5L_TYPE_HARD, info->corder_valid ? info->corder : 0});
    return 0;
  };
  check(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &links));
  std::ranges::sort(links, {}, [](const Link& link) { return std::tie(link.order, link.name); });
  return links;
}

std::optional<std::string> soft_link_target(const Object& root, const std::string& path) {
  const Object group = follow_path(root, parent_name(path)).value();
  const std::string name = split_path(path).back();
  H5L_info_t info{};
  check(H5Lget_info(group.id, name.c_str(), &info, H5P_DEFAULT));
  if (info.type != H5L_TYPE_SOFT || group.file != root.file) return std::nullopt;
  std::string target = link_value(group.id, name, info);
  target.pop_back();  // The NUL.
  return target;
}

std::optional<Object> follow_link(const Object& group, const std::string& name) {
  return Walk().link(group, name);
}

std::optional<Object> follow_path(const Object& group, std::string_view path) {
  return Walk().path(group, path);
}

}  // namespace nxa::hdf5
