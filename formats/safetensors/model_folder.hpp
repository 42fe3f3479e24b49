// Which files of a model's folder are its weights.
#pragma once

#include <string>
#include <vector>

#include "formats/storage/input_file.hpp"

namespace nxa::safetensors {

/// The weights that one folder holds.
struct Weights {
  std::string folder;  ///< Its key.

  /// The index, or the single file. Several names mean that none stands out.
  std::vector<std::string> entries;

  /// Whether the entry is PyTorch's, which counts only in a folder without safetensors.
  bool is_pickled = false;
};

/// What the names of shards start with, for the library that loads the index or file `entry`.
[[nodiscard]] std::string usual_stem(const std::string& entry);

/// Those at any depth, but not in hidden folders. Parents come first.
[[nodiscard]] std::vector<Weights> find_weights(const Store& store);

/// Whether the folder is one model, and not merely a place where some lie.
[[nodiscard]] bool is_model(const Store& store);

/// The keys of the files below `top` that are not weights which are read, an index, or its shards.
[[nodiscard]] std::vector<std::string> side_files(const Store& store, const std::string& top);

/// The names of other safetensors files in the folder of `weights`, which are neither read with
/// them nor a variant of them.
[[nodiscard]] std::vector<std::string> unread_weights(const Store& store, const Weights& weights);

/// Whether its name, or an index beside it, says that a checkpoint has other shards too.
[[nodiscard]] bool is_one_of_several_shards(const InputFile& file);

}  // namespace nxa::safetensors
