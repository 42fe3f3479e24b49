#include "formats/format/shards.hpp"

#include <string>

#include "base/fail.hpp"

namespace nxa {

bool is_named_as_one_of_several(const InputFile& file) {
  if (!file.has_folder()) return false;
  const std::string name = file.path().filename();
  const std::size_t count = name.rfind("-of-0");
  return count != name.npos && !name.substr(count).starts_with("-of-00001.");
}

void refuse_lone_shard(std::string_view file) {
  fail(
      "{}: it is one shard of several, so the output would be a part of the model; name its "
      "folder or index instead",
      file);
}

}  // namespace nxa
