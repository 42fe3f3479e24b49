#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "nxa/attribute.hpp"

namespace nxa {

class InputFile;

/// How the weights in one of a model's folders are stored.
struct InputCheckpoint {
  std::string stem = "model";                 ///< What the names of new shards start with.
  std::string entry = "model.safetensors";    ///< The name of the index, or of the single file.
  std::map<std::string, std::string> shards;  ///< From each tensor's name to its file's.
  std::optional<Attributes> index_metadata;   ///< Nothing without an index.
  std::int64_t elements = 0;
  bool has_scaled_weights = false;  ///< Whether it has any that are decoded by their scales.
};

/// What a folder that is written takes over from the one that was read, beside its arrays.
struct InputFolder {
  /// The keys of the files that are not arrays, such as a model's tokenizer or a store's README.
  std::vector<std::string> side_files;

  /// Opens one of them. Null for a symlink to nothing.
  std::function<std::shared_ptr<InputFile>(const std::string& key)> open;

  /// By the key of their folder.
  std::map<std::string, InputCheckpoint> checkpoints;

  bool is_model = false;  ///< Whether it is a model's folder, and not one file of it.
};

}  // namespace nxa
