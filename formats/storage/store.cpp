// From an address to the file system or a server.
#include "formats/storage/store.hpp"

#include <unistd.h>

#include <system_error>
#include <utility>

#include "formats/storage/local_store.hpp"
#include "formats/storage/remote/remote.hpp"
#include "formats/storage/remote/upload.hpp"

namespace nxa {

namespace fs = std::filesystem;

std::shared_ptr<const Store> open_store(const std::string& address, std::string name,
                                        bool allow_external) {
  return remote::is_url(address) ? remote::open_store(address, std::move(name))
                                 : open_local_store(address, std::move(name), allow_external);
}

std::shared_ptr<const Store> open_store_above(const std::string& address) {
  if (remote::is_url(address)) {
    // The user has not named it, and may have no right to it.
    const std::optional<std::string> above = remote::address_above(address);
    return above ? remote::open_store(*above, *above, /*denial_is_absence=*/true) : nullptr;
  }
  const fs::path path = fs::absolute(address).lexically_normal();
  if (!path.has_relative_path() || !is_store(path.parent_path())) return nullptr;
  return open_store(path.parent_path(), path.parent_path(), /*allow_external=*/true);
}

bool is_store(const std::string& address) {
  std::error_code ignored;
  return remote::is_url(address) ? remote::find(address).is_folder()
                                 : fs::is_directory(address, ignored);
}

bool is_taken(const std::string& address) {
  if (remote::is_url(address)) return remote::find(address).kind != StoreItem::Kind::absent;
  std::error_code ignored;
  return fs::exists(fs::symlink_status(address, ignored));
}

bool is_same_place(const std::string& first, const std::string& second) {
  std::error_code ignored;
  return remote::is_url(first) ? first == second : fs::equivalent(first, second, ignored);
}

void remove_blob(const std::string& address, const std::string& name) {
  if (!remote::is_url(address)) {
    if (unlink(address.c_str()) != 0) File(-1, name).fail_to("replace");
    return;
  }
  remote::remove(*remote::service_to_write(address), address);
  remote::forget(address);
}

}  // namespace nxa
