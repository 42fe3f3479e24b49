#include "formats/storage/replace_contents.hpp"

#include <system_error>
#include <vector>

#include "base/fail.hpp"
#include "formats/storage/temporary_name.hpp"

namespace nxa {
namespace {

namespace fs = std::filesystem;

/// overlayfs renames any file, but not a folder of a lower layer. So that one is made anew.
void move_contents(const fs::path& from, const fs::path& to) {
  std::vector<fs::path> names;
  for (const auto& entry : fs::directory_iterator(from)) names.push_back(entry.path().filename());
  for (const fs::path& name : names) {
    if (is_bookkeeping(name.native())) continue;
    std::error_code error;
    fs::rename(from / name, to / name, error);
    if (!error) continue;
    const bool can_merge =
        error == std::errc::cross_device_link || error == std::errc::directory_not_empty;
    if (!can_merge || !fs::is_directory(fs::symlink_status(from / name))) {
      throw fs::filesystem_error("rename", error);
    }
    fs::create_directory(to / name, from / name);
    move_contents(from / name, to / name);
    fs::remove_all(from / name);
  }
}

}  // namespace

void replace_contents(const fs::path& from, const fs::path& to, const fs::path& root,
                      const std::string& name) {
  const fs::path aside = root / old_ending;
  bool is_vacated = false;
  try {
    fs::create_directory(aside);
    move_contents(to, aside);
    is_vacated = true;
    move_contents(from, to);
    fs::rename(aside, from / old_ending);
  } catch (const fs::filesystem_error& error) {
    try {
      if (is_vacated) move_contents(to, from);
      if (fs::exists(aside)) move_contents(aside, to);
      fs::remove(aside);
    } catch (const fs::filesystem_error&) {
      refuse_if_half_replaced(root, name);
    }
    fail("{}: cannot replace: {}", name, error.code().message());
  }
}

void refuse_if_half_replaced(const fs::path& root, const std::string& name) {
  std::error_code ignored;
  if (!fs::exists(root / old_ending, ignored)) return;
  fail("{}: a run is replacing it, or was cut short at that; the old files that it lacks are in {}",
       name, (root / old_ending).string());
}

}  // namespace nxa
