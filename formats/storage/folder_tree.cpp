#include "formats/storage/folder_tree.hpp"

#include <set>

#include "base/names.hpp"
#include "formats/storage/temporary_name.hpp"

namespace nxa {

std::vector<std::string> files_below(const Store& store, const std::string& top,
                                     const ListFolder& list) {
  std::vector<std::string> files;
  std::set<FileVersion::Identity> above;
  const std::function<void(const std::string&)> add = [&](const std::string& key) {
    const StoreItem item = store.find(key);
    if (!item.is_folder()) return files.push_back(key);
    if (item.version && !above.insert(item.version->identity()).second) return;
    for (const std::string& name : list(key)) {
      if (!is_bookkeeping(name)) add(join_names(key, name));
    }
    if (item.version) above.erase(item.version->identity());
  };
  if (store.find(top).is_folder()) add(top);
  return files;
}

}  // namespace nxa
