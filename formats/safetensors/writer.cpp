#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/format/additions.hpp"
#include "formats/format/utf8.hpp"
#include "formats/safetensors/checkpoint.hpp"
#include "formats/safetensors/header.hpp"
#include "formats/safetensors/model_folder.hpp"
#include "formats/safetensors/safetensors.hpp"
#include "formats/safetensors/tensor_file.hpp"
#include "formats/storage/destination.hpp"
#include "formats/storage/output_file.hpp"
#include "formats/storage/output_folder.hpp"

namespace nxa::safetensors {
namespace {

using Fill = std::function<void(Sink&)>;

/// Gathers what a header needs, which must be known before the first element is written.
class HeaderFirstWriter : public Writer {
 public:
  HeaderFirstWriter(const std::filesystem::path& path, const Warn& warn)
      : name_(path == "-" ? "standard output" : path.string()), recoder_(warn) {}

  void announce(std::span<const ArraySpec> arrays) final {
    std::unordered_set<std::string_view> names(arrays.size());
    tensors_.reserve(arrays.size());
    for (const ArraySpec& spec : arrays) {
      check_text_name(name_, spec.name);
      try {
        if (!names.insert(spec.name).second) fail("two arrays have that name");
        tensors_.push_back(make_tensor(spec.name, spec.dtype, spec.shape));
      } catch (const Error&) {
        rethrow_in(label_of(name_, spec.name));
      }
    }
  }

  bool add_group(const GroupInfo& group) final {
    Metadata* metadata = metadata_of(group.name);
    if (metadata == nullptr) return false;
    Attributes attributes = group.attributes;
    recoder_.recode(attributes, name_);
    for (const auto& [key, value] : attributes) {
      const auto* text = std::get_if<std::string>(&value);
      (*metadata)[key] = text != nullptr ? *text : to_json(value);
    }
    return true;
  }

  void add_array(const ArraySpec& spec, const Fill& fill) final {
    if (added_ == tensors_.size() || tensors_[added_].name != spec.name) {
      fail("{}: the array was not announced", label_of(name_, spec.name));
    }
    if (added_++ == 0) start();
    add(spec, fill);
  }

  void commit() final {
    if (added_ != tensors_.size()) fail("{}: an announced array is missing", name_);
    if (tensors_.empty()) start();
    finish();
  }

 protected:
  /// Null if the group has no file of its own.
  virtual Metadata* metadata_of(const std::string& group) {
    return group.empty() ? &metadata_ : nullptr;
  }

  virtual void start() = 0;
  virtual void add(const ArraySpec& spec, const Fill& fill) = 0;
  virtual void finish() = 0;

  std::string name_;
  std::vector<Tensor> tensors_;
  Metadata metadata_;

 private:
  Recoder recoder_;
  std::size_t added_ = 0;
};

class FileWriter final : public HeaderFirstWriter {
 public:
  FileWriter(const std::filesystem::path& path, const WriteOptions& options)
      : HeaderFirstWriter(path, options.warn),
        output_(path, options, {.rewrites = true}),
        overwrite_(options.overwrite) {
    if (!output_.is_copy()) return;
    old_file_.emplace(path);
    old_ = read_header(*old_file_);
  }

 private:
  void start() override {
    drop_replaced();
    next_ = old_.tensors.size();
    std::vector<Tensor> all = old_.tensors;
    all.insert(all.end(), tensors_.begin(), tensors_.end());
    metadata_.merge(old_.metadata);
    file_.emplace(output_.file(), output_.sequential(), std::move(all), metadata_,
                  old_.tensors.size());
  }

  void drop_replaced() {
    if (old_.tensors.empty()) return;
    std::set<std::string> names;
    for (const Tensor& tensor : tensors_) names.insert(tensor.name);
    std::erase_if(old_.tensors, [&](const Tensor& tensor) {
      const bool replaced = names.contains(clean_name(tensor.name));
      if (replaced && !overwrite_) refuse_existing_array(name_, tensor.name);
      return replaced;
    });
  }

  void add(const ArraySpec& spec, const Fill& fill) override {
    fill(*file_->sink(next_++, spec.dtype, spec.shape));
  }

  void finish() override {
    for (std::size_t number = 0; number < old_.tensors.size(); ++number) {
      const Tensor& tensor = old_.tensors[number];
      copy_bytes(*old_file_, old_.data_offset + tensor.offset, output_.file(),
                 file_->offset_of(number), tensor.bytes);
    }
    output_.commit();
  }

  OutputFile output_;
  bool overwrite_;
  std::optional<InputFile> old_file_;  // The one that is added to.
  Header old_;
  std::optional<TensorFile> file_;
  std::size_t next_ = 0;
};

/// Writes a checkpoint in each folder in which the input has one, and all else at the top.
class ShardedWriter final : public HeaderFirstWriter {
 public:
  ShardedWriter(const std::filesystem::path& path, const WriteOptions& options)
      : HeaderFirstWriter(path, options.warn),
        output_(path, options, {"a model", is_model, side_files}),
        shard_size_(options.shard_size) {
    checkpoints_[""];
    for (const auto& [folder, stem] : options.input.weights) checkpoints_[folder].stem = stem;
  }

 private:
  struct Checkpoint {
    std::string stem = "model";
    Metadata metadata;  ///< The root's, if it is empty.
    std::vector<std::vector<Tensor>> shards;
    std::int64_t room = -1;  ///< In the last shard.

    // The shard that is being written. A subfolder's tensors may come between its own.
    std::size_t finished = 0;
    std::size_t next = 0;
    std::optional<File> file;
    std::optional<TensorFile> shard;
  };

  Metadata* metadata_of(const std::string& group) override {
    if (group.empty()) return &metadata_;
    return checkpoints_.contains(group) ? &checkpoints_[group].metadata : nullptr;
  }

  [[nodiscard]] std::string folder_of(const std::string& tensor) const {
    std::string folder = parent_name(tensor);
    while (!checkpoints_.contains(folder)) folder = parent_name(folder);
    return folder;
  }

  void start() override {
    for (Tensor tensor : tensors_) {
      const std::string folder = folder_of(tensor.name);
      Checkpoint& to = checkpoints_[folder];
      if (tensor.bytes > to.room) {
        to.shards.emplace_back();
        to.room = shard_size_;
      }
      to.room -= tensor.bytes;
      tensor.name = name_below(tensor.name, folder);
      to.shards.back().push_back(std::move(tensor));
    }
  }

  void add(const ArraySpec& spec, const Fill& fill) override {
    const std::string folder = folder_of(spec.name);
    Checkpoint& to = checkpoints_[folder];
    if (!to.shard) {
      to.file = output_.create(join_names(folder, shard_name(folder, to.finished)));
      to.shard.emplace(*to.file, /*sequential=*/false, to.shards[to.finished],
                       to.metadata.empty() ? metadata_ : to.metadata);
    }
    fill(*to.shard->sink(to.next++, spec.dtype, spec.shape));
    if (to.next < to.shards[to.finished].size()) return;
    to.shard.reset();
    OutputFolder::close(*std::move(to.file));
    to.next = 0;
    ++to.finished;
  }

  void finish() override {
    for (const auto& [folder, checkpoint] : checkpoints_) {
      if (has_index(folder)) write_index(folder, checkpoint);
    }
    output_.commit();
  }

  /// Some of what loads a subfolder, such as sentence-transformers, knows only a single file.
  [[nodiscard]] bool has_index(const std::string& folder) const {
    const std::size_t shards = checkpoints_.at(folder).shards.size();
    return folder.empty() ? shards > 0 || tensors_.empty() : shards > 1;
  }

  void write_index(const std::string& folder, const Checkpoint& checkpoint) const {
    WeightMap map;
    std::int64_t total_bytes = 0;
    for (std::size_t number = 0; number < checkpoint.shards.size(); ++number) {
      const std::string shard = shard_name(folder, number);
      for (const Tensor& tensor : checkpoint.shards[number]) {
        map[tensor.name] = shard;
        total_bytes += tensor.bytes;
      }
    }
    const std::string index = index_text(map, total_bytes);
    output_.write(join_names(folder, checkpoint.stem).append(index_suffix),
                  std::as_bytes(std::span(index)));
  }

  [[nodiscard]] std::string shard_name(const std::string& folder, std::size_t number) const {
    const Checkpoint& checkpoint = checkpoints_.at(folder);
    if (!has_index(folder)) return fmt::format("{}{}", checkpoint.stem, file_suffix);
    return fmt::format("{}-{:05}-of-{:05}{}", checkpoint.stem, number + 1, checkpoint.shards.size(),
                       file_suffix);
  }

  OutputFolder output_;
  std::int64_t shard_size_;
  std::map<std::string, Checkpoint> checkpoints_;  // By folder.
};

/// The weights of a snapshot in a cache stand for one published revision.
void refuse_if_snapshot(const std::filesystem::path& path) {
  if (!is_store(path)) return;
  const auto store = open_store(path, path, /*allow_external=*/true);
  if (!is_model(*store)) return;
  for (const Weights& weights : find_weights(*store)) {
    refuse_if_cached(store->address(join_names(weights.folder, weights.entries[0])));
  }
}

}  // namespace

std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                      const WriteOptions& options) {
  const bool is_sharded = is_store(path) || path.native().ends_with(index_suffix);
  if (options.add && is_sharded) {
    fail("{}: nxa does not add to a folder of shards; name one of its files instead",
         path.string());
  }
  if (options.shard_size > 0) {
    refuse_if_snapshot(path);
    return std::make_unique<ShardedWriter>(path, options);
  }
  if (is_sharded) {
    fail("{}: name a file to write, or a folder with convert {}", path.string(),
         Setting::shard_size);
  }
  return std::make_unique<FileWriter>(path, options);
}

}  // namespace nxa::safetensors
