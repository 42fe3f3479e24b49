// A model's folder: the checkpoint in each subfolder is a group of that name.
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/format/name_list.hpp"
#include "formats/safetensors/model_folder.hpp"
#include "formats/safetensors/pickled_weights.hpp"
#include "formats/safetensors/safetensors.hpp"
#include "formats/storage/external.hpp"

namespace nxa::safetensors {
namespace {

/// Such as .git and .cache, which describe the input's own bytes.
bool lies_in_hidden_folder(const std::string& key) {
  return ('/' + parent_name(key)).find("/.") != std::string::npos;
}

class ModelReader final : public Reader {
 public:
  ModelReader(std::shared_ptr<InputFile> folder, ReadOptions options)
      : folder_(std::move(folder)),
        options_(std::move(options)),
        store_(folder_->store(options_.allow_external)),
        parts_(find_weights(*store_)) {
    if (parts_.empty()) fail("{}: it holds no safetensors file", folder_->name());
  }

  Contents list(const std::string& name) override {
    Contents contents;
    std::map<std::string, Attributes> metadata;
    for (const Weights& part : parts_) {
      const bool is_all = is_within(part.folder, name);
      if (!is_all && !is_within(name, part.folder)) continue;
      Contents own = reader_of(part).list(is_all ? "" : name_below(name, part.folder));
      if (is_all) {
        metadata[part.folder] = std::move(own.groups[0].attributes);
        warn_of_unread(part);
      }
      for (ArrayInfo& array : own.arrays) {
        array.name = join_names(part.folder, array.name);
        contents.arrays.push_back(std::move(array));
      }
      for (const Unsupported& other : own.unsupported) {
        contents.unsupported.push_back(
            {join_names(part.folder, other.name), other.reason, other.numeric});
      }
    }
    complete_listing(contents, name, {});
    const auto twice = std::ranges::adjacent_find(contents.arrays, {}, &ArrayInfo::name);
    if (twice != contents.arrays.end()) {
      fail("{}: two of its files hold '{}'; name one of the files", folder_->name(), twice->name);
    }
    add_metadata(contents, metadata);
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    for (const Weights& part : std::views::reverse(parts_)) {
      if (name == part.folder || !is_within(name, part.folder)) continue;
      std::optional<OpenArray> array = reader_of(part).open(name_below(name, part.folder));
      if (!array) continue;
      array->info.name = name;
      return array;
    }
    return std::nullopt;
  }

  void verify_rest() override {
    for (const Weights& part : parts_) reader_of(part).verify_rest();
  }

  InputFolder folder(const std::string& name) override {
    InputFolder taken{side_files(*store_, name),
                      [this](const std::string& key) { return open_side_file(key); }};
    std::erase_if(taken.side_files, lies_in_hidden_folder);
    for (const Weights& part : parts_) {
      if (!is_within(part.folder, name) && !is_within(name, part.folder)) continue;
      taken.checkpoints[part.folder] = reader_of(part).checkpoint();
    }
    taken.is_model = true;
    return taken;
  }

 private:
  /// The root has that of the first checkpoint, and a subfolder its own only if that differs. So a
  /// single file can hold the usual model's.
  static void add_metadata(Contents& contents, const std::map<std::string, Attributes>& metadata) {
    if (metadata.empty()) return;
    const Attributes& first = metadata.begin()->second;
    const auto same = [](const Attribute& a, const Attribute& b) {
      return a.name == b.name && same_value(a.value, b.value);
    };
    for (GroupInfo& group : contents.groups) {
      const auto own = metadata.find(group.name);
      if (&group == contents.groups.data()) {
        group.attributes = first;
      } else if (own != metadata.end() && !std::ranges::equal(own->second, first, same)) {
        group.attributes = own->second;
      }
    }
  }

  /// Such as Mistral's consolidated.safetensors, a second copy that no loader of the index reads.
  void warn_of_unread(const Weights& part) const {
    const std::vector<std::string> files = unread_weights(*store_, part);
    if (files.empty() || !options_.warn) return;
    options_.warn(fmt::format("{}: its checkpoint does not include {}; name such a file to read it",
                              join_names(store_->name(), part.folder), fmt::join(files, ", ")));
  }

  [[nodiscard]] std::string entry_of(const Weights& part) const {
    if (part.entries.size() == 1) return store_->address(join_names(part.folder, part.entries[0]));
    fail("{}: it holds no single checkpoint, but {}; name one of them",
         join_names(store_->name(), part.folder), fmt::join(part.entries, ", "));
  }

  /// Only the last one stays open, since there may be more than a process may open.
  WeightsReader& reader_of(const Weights& part) {
    if (open_part_ != &part) {
      const auto open_weights = part.is_pickled ? open_pickled : open_checkpoint;
      open_reader_ = open_weights(folder_->open_part(entry_of(part)),
                                  join_names(store_->name(), part.folder), options_);
      open_part_ = &part;
    }
    return *open_reader_;
  }

  /// In Hugging Face's cache, it leads into the same folder as the weights do.
  [[nodiscard]] std::shared_ptr<InputFile> open_side_file(const std::string& key) const {
    const InputFile weights(store_->address(join_names(parts_[0].folder, parts_[0].entries[0])));
    const bool is_cached = lies_beside_real_owner(store_->address(key), weights);
    return open_external(*folder_, key, options_.allow_external || is_cached);
  }

  std::shared_ptr<InputFile> folder_;
  ReadOptions options_;
  std::shared_ptr<const Store> store_;
  std::vector<Weights> parts_;
  const Weights* open_part_ = nullptr;
  std::unique_ptr<WeightsReader> open_reader_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                    const ReadOptions& options) {
  if (file->is_folder()) return std::make_unique<ModelReader>(file, options);
  if (is_pickled_index(*file)) return open_pickled(file, file->name(), options);
  return open_checkpoint(file, file->name(), options);
}

}  // namespace nxa::safetensors
