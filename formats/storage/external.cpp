#include "formats/storage/external.hpp"

#include <algorithm>
#include <system_error>

#include "base/fail.hpp"
#include "formats/storage/remote/remote.hpp"

namespace nxa {
namespace {

namespace fs = std::filesystem;

/// The absolute path without symlinks, as far as it exists.
fs::path real_path(const fs::path& path, const fs::path& owner) {
  std::error_code error;
  fs::path real = fs::weakly_canonical("." / path, error);
  if (error) fail("{}: cannot examine {}: {}", owner.string(), path.string(), error.message());
  return real;
}

[[noreturn]] void fail_outside(std::string_view owner, std::string_view name) {
  fail("{}: it refers to '{}', which is outside its folder; give {} to read that", owner, name,
       Setting::allow_external);
}

bool lies_under(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// The address that a remote `owner` means by `name`. It is never a local path.
std::string remote_external(const InputFile& owner, std::string_view name, bool allow_external) {
  const std::string own = owner.path();
  const std::string folder =
      remote::address_below(owner.is_folder() ? own : remote::address_above(own).value_or(own), "");
  const std::string shown = remote::without_secrets(name);
  std::optional<std::string> address = shown;
  if (!remote::is_url(name)) {
    address = name.starts_with('/') ? std::nullopt : std::optional(folder);
    for (const fs::path& part : fs::path(name)) {
      if (!address || part == ".") continue;
      address = part == ".." ? remote::address_above(*address)
                             : remote::address_below(*address, part.native());
    }
  }
  if (!address) fail("{}: it refers to '{}', which is not on its server", owner.name(), shown);
  if (!allow_external && (remote::is_url(name) || !address->starts_with(folder))) {
    fail_outside(owner.name(), shown);
  }
  return *address;
}

}  // namespace

bool lies_beside_real_owner(const fs::path& path, const InputFile& owner) {
  if (!owner.has_folder() || owner.is_folder() || owner.is_remote()) return false;
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return !error && real.parent_path() == fs::canonical(owner.path(), error).parent_path();
}

std::optional<fs::path> find_external(const fs::path& owner, std::string_view name,
                                      bool allow_external) {
  const fs::path folder = real_path(owner.parent_path() / ".", owner);
  fs::path path = real_path(folder / name, owner);
  if (!allow_external && !lies_under(path, folder)) fail_outside(owner.native(), name);
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::exists(status)) return std::nullopt;
  if (!fs::is_regular_file(status)) {
    fail("{}: it refers to '{}', which is not a regular file", owner.string(), name);
  }
  return path;
}

std::optional<fs::path> find_external(const InputFile& owner, std::string_view name,
                                      bool allow_external) {
  if (owner.is_remote()) {
    const std::string address = remote_external(owner, name, allow_external);
    return remote::version_at(address) ? std::optional<fs::path>(address) : std::nullopt;
  }
  if (owner.is_folder()) return find_external(owner.path() / "", name, allow_external);
  if (owner.has_folder()) return find_external(owner.path(), name, allow_external);
  if (!allow_external) {
    fail("{}: it refers to '{}', but has no folder; give the file's path, or {}", owner.name(),
         name, Setting::allow_external);
  }
  return find_external(fs::path(owner.name()).filename(), name, allow_external);
}

std::shared_ptr<InputFile> open_external(const InputFile& owner, std::string_view name,
                                         bool allow_external) {
  if (owner.is_remote()) {
    const std::optional<fs::path> address = find_external(owner, name, allow_external);
    return address ? owner.open_part(*address) : nullptr;
  }
  fs::path folder = ".";
  if (owner.has_folder()) folder = owner.is_folder() ? owner.path() : owner.path().parent_path();
  const fs::path path = folder / name;
  const bool allowed = allow_external || lies_beside_real_owner(path, owner);
  return find_external(owner, name, allowed) ? owner.open_part(path) : nullptr;
}

}  // namespace nxa
