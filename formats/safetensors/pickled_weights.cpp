#include "formats/safetensors/pickled_weights.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/format/name_list.hpp"
#include "formats/safetensors/checkpoint.hpp"
#include "formats/safetensors/config.hpp"
#include "formats/safetensors/model_folder.hpp"
#include "formats/storage/external.hpp"
#include "group/scaling.hpp"

namespace nxa::safetensors {
namespace {

/// A checkpoint may have more shards than a process may open, but each opening parses a pickle.
constexpr std::size_t most_open_shards = 8;

/// "pytorch_model-00001-of-00002.bin" becomes "model-00001-of-00002.safetensors".
std::string as_safetensors(std::string name) {
  constexpr std::string_view prefix = "pytorch_";
  if (name.starts_with(prefix)) name.erase(0, prefix.size());
  const std::size_t suffix = name.rfind(pickled_suffix);
  if (suffix == name.npos) return name.append(file_suffix);
  return name.replace(suffix, pickled_suffix.size(), file_suffix);
}

/// A single file is read as a checkpoint of one shard, named "".
class PickledReader final : public WeightsReader {
 public:
  PickledReader(std::shared_ptr<InputFile> file, std::string name, ReadOptions options)
      : file_(std::move(file)), name_(std::move(name)), options_(std::move(options)) {
    if (!is_pickled_index(*file_)) {
      shards_.insert("");
      return;
    }
    for (const auto& [tensor, shard] : read_index(*file_)) {
      if (shard.empty() || !places_.emplace(clean_name(tensor), shard).second) {
        fail_damaged("{}: it does not name one shard for '{}'", file_->name(), tensor);
      }
      shards_.insert(shard);
    }
  }

  Contents list(const std::string& name) override {
    Contents contents;
    for (const ArrayInfo& array : all().arrays) {
      if (is_within(array.name, name)) contents.arrays.push_back(array);
    }
    for (const Unsupported& object : all().unsupported) {
      if (is_within(object.name, name)) contents.unsupported.push_back(object);
    }
    complete_listing(contents, name, root_attributes_);
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    if (!places_.contains(name)) all();
    const auto place = places_.find(name);
    if (place == places_.end()) return std::nullopt;
    std::optional<OpenArray> array = reader_of(place->second).open(name);
    if (!array) fail_misplaced(name, place->second);
    add_scale_block(array->info);
    return array;
  }

  void verify_rest() override {
    for (const std::string& shard : shards_) reader_of(shard).verify_rest();
  }

  InputFolder folder(const std::string& /*name*/) override {
    return {.checkpoints = {{"", checkpoint()}}};
  }

  InputCheckpoint checkpoint() override {
    InputCheckpoint found{.entry = as_safetensors(file_->path().filename())};
    found.stem = usual_stem(found.entry);
    if (is_pickled_index(*file_)) found.index_metadata = read_index_metadata(*file_);
    for (const ArrayInfo& array : all().arrays) {
      const std::string& shard = places_.at(array.name);
      found.shards[array.name] = shard.empty() ? found.entry : as_safetensors(shard);
      found.elements += array.layout.size();
      for (const std::string_view suffix : scale_suffixes) {
        if (may_be_scaled(array.dtype) && places_.contains(array.name + std::string(suffix))) {
          found.has_scaled_weights = true;
        }
      }
    }
    return found;
  }

 private:
  /// As in transformers, that includes what the index leaves out.
  const Contents& all() {
    if (all_) return *all_;
    Contents all;
    std::map<std::string, std::string> found;
    for (const std::string& shard : shards_) {
      Contents own = reader_of(shard).list("");
      // Of a tensor that two shards hold, the index chooses.
      const auto takes = [&](const std::string& tensor) {
        if (tensor.empty()) fail("{}: it holds no dict of named tensors", name_);
        const auto place = places_.find(tensor);
        if (place != places_.end() && place->second != shard) return false;
        if (found.emplace(tensor, shard).second) return true;
        fail_damaged("{}: it leaves out '{}', which two shards hold", file_->name(), tensor);
      };
      for (ArrayInfo& array : own.arrays) {
        if (takes(array.name)) add_scale_block(all.arrays.emplace_back(std::move(array)));
      }
      for (Unsupported& object : own.unsupported) {
        if (takes(object.name)) all.unsupported.push_back(std::move(object));
      }
      if (own.groups.empty()) continue;
      for (Attribute& attribute : own.groups[0].attributes) {
        set_attribute(root_attributes_, std::move(attribute));
      }
    }
    for (const auto& [tensor, shard] : places_) {
      if (!found.contains(tensor)) fail_misplaced(tensor, shard);
    }
    places_ = std::move(found);
    // What transformers looks for in a safetensors file's metadata.
    set_attribute(root_attributes_, {"format", "pt"});
    return all_.emplace(std::move(all));
  }

  [[noreturn]] void fail_misplaced(const std::string& tensor, const std::string& shard) const {
    fail_damaged("{}: it puts '{}' in {}, which has no such tensor", file_->name(), tensor, shard);
  }

  void add_scale_block(ArrayInfo& info) {
    if (!may_be_scaled(info.dtype)) return;
    if (!scale_block_) scale_block_ = scale_block_beside(*file_);
    info.scale_block = *scale_block_;
  }

  Reader& reader_of(const std::string& shard) {
    if (const auto found = open_.find(shard); found != open_.end()) return *found->second;
    if (open_.size() == most_open_shards) open_.clear();
    const auto file = shard.empty() ? file_ : open_external(*file_, shard, options_.allow_external);
    if (!file) fail_damaged("{}: its shard '{}' is missing", file_->name(), shard);
    return *open_.emplace(shard, options_.open_part(file, options_)).first->second;
  }

  std::shared_ptr<InputFile> file_;
  std::string name_;
  ReadOptions options_;
  std::set<std::string> shards_;
  std::map<std::string, std::string> places_;  // From a tensor to its shard.
  std::optional<Contents> all_;
  Attributes root_attributes_;
  std::map<std::string, std::unique_ptr<Reader>> open_;
  std::optional<Dims> scale_block_;
};

}  // namespace

bool is_pickled_index(const InputFile& file) {
  return file.path().filename().native().find(".bin.index.") != std::string::npos;
}

std::unique_ptr<WeightsReader> open_pickled(const std::shared_ptr<InputFile>& file,
                                            std::string name, const ReadOptions& options) {
  return std::make_unique<PickledReader>(file, std::move(name), options);
}

}  // namespace nxa::safetensors
