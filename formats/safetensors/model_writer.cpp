// A model's folder: a checkpoint in each folder in which the input has one, and all else at the
// top.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/safetensors/checkpoint.hpp"
#include "formats/safetensors/config.hpp"
#include "formats/safetensors/header_first_writer.hpp"
#include "formats/safetensors/model_folder.hpp"
#include "formats/safetensors/safetensors.hpp"
#include "formats/safetensors/stale_weights.hpp"
#include "formats/safetensors/tensor_file.hpp"
#include "formats/storage/destination.hpp"
#include "formats/storage/output_folder.hpp"
#include "group/scaling.hpp"

namespace nxa::safetensors {
namespace {

using Specs = std::vector<const ArraySpec*>;

struct NewShard {
  std::string name;  ///< Of its file; "" until it is known.
  Specs arrays;
};

/// Each starts when the one before has no room for the next array.
std::vector<NewShard> cut_by_size(const Specs& arrays, std::int64_t shard_size) {
  std::vector<NewShard> shards;
  std::int64_t room = -1;
  for (const ArraySpec* spec : arrays) {
    const std::int64_t bytes = make_tensor(spec->name, spec->dtype, spec->shape).bytes;
    if (bytes > room) {
      shards.emplace_back();
      room = shard_size;
    }
    room -= bytes;
    shards.back().arrays.push_back(spec);
  }
  return shards;
}

/// An array that the input lacks goes with the one that it was made from, or else with the one
/// before it.
std::vector<NewShard> cut_as_input(const Specs& arrays, const std::string& folder,
                                   const InputCheckpoint& input) {
  std::map<std::string, Specs> by_file;
  std::string file = input.shards.empty() ? input.entry : input.shards.begin()->second;
  for (const ArraySpec* spec : arrays) {
    for (const std::string* name : {&spec->source_name, &spec->name}) {
      if (!is_within(*name, folder)) continue;
      const auto found = input.shards.find(name_below(*name, folder));
      if (found != input.shards.end()) file = found->second;
    }
    by_file[file].push_back(spec);
  }
  // The input's names count its shards, and may lead out of the folder.
  const bool keeps_names = std::ranges::all_of(input.shards, [&](const auto& tensor) {
    return by_file.contains(tensor.second) && tensor.second.find('/') == std::string::npos;
  });
  std::vector<NewShard> shards;
  shards.reserve(by_file.size());
  for (auto& [name, own] : by_file) shards.push_back({keeps_names ? name : "", std::move(own)});
  return shards;
}

ConfigChanges changes_for(const Specs& arrays, const InputCheckpoint& input) {
  std::set<Dtype> floats;
  std::set<std::string> names;
  for (const ArraySpec* spec : arrays) {
    if (kind_of(spec->dtype) == Kind::floating) floats.insert(spec->dtype);
    names.insert(spec->name);
  }
  const auto has_scales = [&](const std::string& name) {
    return std::ranges::any_of(scale_suffixes, [&](std::string_view suffix) {
      return names.contains(name + std::string(suffix));
    });
  };
  return {.dtype = floats.size() == 1 ? std::optional(*floats.begin()) : std::nullopt,
          .is_decoded = input.has_scaled_weights && std::ranges::none_of(names, has_scales)};
}

/// With its index there, a model does not open before its last shard does.
int turn_of(std::string_view key) {
  return key.ends_with(file_suffix) ? 2 : key.ends_with(index_suffix) ? 1 : 0;
}

class ModelWriter final : public HeaderFirstWriter {
 public:
  ModelWriter(const std::filesystem::path& path, const WriteOptions& options)
      : HeaderFirstWriter(path, options.warn),
        output_(path, options, {"a model", is_model, side_files, turn_of}),
        input_(options.input),
        shard_size_(options.shard_size) {
    input_.checkpoints.try_emplace("");
  }

  /// Takes the arrays shard by shard, so that one file is open at a time.
  Intake prepare(const Outline& outline, Losses& losses) override {
    Intake intake = Writer::prepare(outline, losses);
    std::map<std::string, Specs> by_folder;
    if (outline.arrays.empty()) by_folder.try_emplace("");
    for (const ArraySpec& spec : outline.arrays) by_folder[folder_of(spec.name)].push_back(&spec);

    const std::vector<Tensor> announced = std::exchange(tensors_, {});
    intake.computed.clear();
    for (const auto& [folder, arrays] : by_folder) {
      const std::size_t first = files_.size();
      for (const NewShard& shard : shards_of(folder, arrays)) {
        ShardFile& file = files_.emplace_back(ShardFile{folder, shard.name});
        for (const ArraySpec* spec : shard.arrays) {
          intake.computed.push_back(spec - outline.arrays.data());
          tensors_.push_back(announced[intake.computed.back()]);
          file.tensors.push_back(tensors_.back());
          file.tensors.back().name = name_below(spec->name, folder);
        }
      }
      write_index(folder, std::span(files_).subspan(first));
      write_config(folder, arrays);
    }
    return intake;
  }

 private:
  struct ShardFile {
    std::string folder;
    std::string name;
    std::vector<Tensor> tensors;
  };

  Metadata* metadata_of(const std::string& group) override {
    if (group.empty()) return &metadata_;
    return input_.checkpoints.contains(group) ? &own_metadata_[group] : nullptr;
  }

  [[nodiscard]] std::string folder_of(const std::string& tensor) const {
    std::string folder = parent_name(tensor);
    while (!input_.checkpoints.contains(folder)) folder = parent_name(folder);
    return folder;
  }

  /// Some of what loads a subfolder, such as sentence-transformers, knows only a single file.
  [[nodiscard]] bool has_index(const std::string& folder, std::size_t shards) const {
    if (shards != 1) return true;
    return shard_size_ > 0 ? folder.empty()
                           : input_.checkpoints.at(folder).index_metadata.has_value();
  }

  [[nodiscard]] std::vector<NewShard> shards_of(const std::string& folder,
                                                const Specs& arrays) const {
    const InputCheckpoint& input = input_.checkpoints.at(folder);
    std::vector<NewShard> shards =
        shard_size_ > 0 ? cut_by_size(arrays, shard_size_) : cut_as_input(arrays, folder, input);
    for (std::size_t number = 0; number < shards.size(); ++number) {
      if (!shards[number].name.empty()) continue;
      const std::string count = fmt::format("-{:05}-of-{:05}", number + 1, shards.size());
      shards[number].name = fmt::format("{}{}{}", input.stem,
                                        has_index(folder, shards.size()) ? count : "", file_suffix);
    }
    return shards;
  }

  void write_index(const std::string& folder, std::span<const ShardFile> files) const {
    if (!has_index(folder, files.size())) return;
    const InputCheckpoint& input = input_.checkpoints.at(folder);
    WeightMap map;
    std::int64_t bytes = 0;
    std::int64_t elements = 0;
    for (const ShardFile& file : files) {
      for (const Tensor& tensor : file.tensors) {
        map[tensor.name] = file.name;
        bytes += tensor.bytes;
        elements += product(tensor.shape);
      }
    }
    Attributes metadata = input.index_metadata.value_or(Attributes());
    set_attribute(metadata, {"total_size", JsonText{std::to_string(bytes)}});
    // transformers does not count buffers, so its own count is the better one while it holds.
    if (elements != input.elements && find_attribute(metadata, "total_parameters") != nullptr) {
      set_attribute(metadata, {"total_parameters", JsonText{std::to_string(elements)}});
    }
    const bool keeps_name = shard_size_ == 0 && input.entry.ends_with(index_suffix);
    const std::string name = keeps_name ? input.entry : input.stem + std::string(index_suffix);
    const std::string text = index_text(map, metadata);
    output_.write(join_names(folder, name), std::as_bytes(std::span(text)));
  }

  void write_config(const std::string& folder, const Specs& arrays) {
    const std::string key = join_names(folder, config_name);
    const auto file = std::ranges::count(input_.side_files, key) > 0 ? input_.open(key) : nullptr;
    if (!file) return;
    const std::optional<std::string> text =
        changed_config(*file, changes_for(arrays, input_.checkpoints.at(folder)));
    if (text) output_.write_side_file(key, std::as_bytes(std::span(*text)));
  }

  void add(const ArraySpec& spec, const Fill& fill) override {
    const ShardFile& to = files_[finished_];
    if (!shard_) {
      const Metadata& own = own_metadata_[to.folder];
      file_ = output_.create(join_names(to.folder, to.name));
      shard_.emplace(*file_, /*sequential=*/false, to.tensors, own.empty() ? metadata_ : own);
    }
    fill(*shard_->sink(next_++, spec.dtype, spec.shape));
    if (next_ < to.tensors.size()) return;
    shard_.reset();
    OutputFolder::close(*std::move(file_));
    next_ = 0;
    ++finished_;
  }

  void finish() override { output_.commit(); }

  OutputFolder output_;
  InputFolder input_;
  std::int64_t shard_size_;
  std::map<std::string, Metadata> own_metadata_;  // By folder. An empty one stands for the root's.
  std::vector<ShardFile> files_;

  // The shard that is being written.
  std::size_t finished_ = 0;
  std::size_t next_ = 0;
  std::optional<File> file_;
  std::optional<TensorFile> shard_;
};

/// The weights of a snapshot in a cache stand for one published revision.
void refuse_if_snapshot(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return;
  const auto store = open_store(path, path, /*allow_external=*/true);
  if (!is_model(*store)) return;
  for (const Weights& weights : find_weights(*store)) {
    refuse_if_cached(store->address(join_names(weights.folder, weights.entries[0])));
  }
}

}  // namespace

std::unique_ptr<Writer> create_model_writer(const std::filesystem::path& path,
                                            const WriteOptions& options) {
  refuse_if_snapshot(path);
  WriteOptions own = options;
  const BriefList stale = remove_stale_weights(own.input);
  auto writer = std::make_unique<ModelWriter>(path, own);
  if (!stale.empty() && options.warn) {
    options.warn(
        fmt::format("{}: other copies of the weights would be stale, and are not copied: {}",
                    path.string(), stale.text()));
  }
  return writer;
}

}  // namespace nxa::safetensors
