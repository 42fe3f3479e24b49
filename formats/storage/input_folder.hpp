#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace nxa {

class InputFile;

/// What a folder that is written takes over from the one that was read, beside its arrays.
struct InputFolder {
  /// The keys of the files that are not arrays, such as a model's tokenizer or a store's README.
  std::vector<std::string> side_files;

  /// Opens one of them. Null for a symlink to nothing.
  std::function<std::shared_ptr<InputFile>(const std::string& key)> open;

  /// A model's folders that hold weights, each with the name that its files start with.
  std::map<std::string, std::string> weights;
};

}  // namespace nxa
