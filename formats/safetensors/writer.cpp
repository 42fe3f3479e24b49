#include <algorithm>
#include <set>
#include <utility>

#include <unordered_set>
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/format/additions.hpp"
#include "formats/format/utf8.hpp"
#include "formats/safetensors/checkpoint.hpp"
#include "formats/safetensors/header.hpp"
#include "formats/safetensors/safetensors.hpp"
#include "formats/safetensors/tensor_file.hpp"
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
    if (!group.name.empty()) return false;
    Attributes attributes = group.attributes;
    recoder_.recode(attributes, name_);
    for (const auto& [key, value] : attributes) {
      const auto* text = std::get_if<std::string>(&value);
      metadata_[key] = text != nullptr ? *text : to_json(value);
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

class ShardedWriter final : public HeaderFirstWriter {
 public:
  ShardedWriter(const std::filesystem::path& path, const WriteOptions& options)
      : HeaderFirstWriter(path, options.warn),
        output_(path, options, {"a sharded checkpoint", holds_only_a_checkpoint}),
        shard_size_(options.shard_size) {}

 private:
  void start() override {
    std::int64_t room = -1;
    for (const Tensor& tensor : tensors_) {
      if (tensor.bytes > room) {
        shards_.emplace_back();
        room = shard_size_;
      }
      shards_.back().push_back(tensor);
      room -= tensor.bytes;
    }
  }

  void add(const ArraySpec& spec, const Fill& fill) override {
    if (!shard_) {
      file_ = output_.create(shard_name(finished_));
      shard_.emplace(*file_, /*sequential=*/false, shards_[finished_], metadata_);
    }
    fill(*shard_->sink(next_++, spec.dtype, spec.shape));
    if (next_ < shards_[finished_].size()) return;
    shard_.reset();
    OutputFolder::close(*std::move(file_));
    next_ = 0;
    ++finished_;
  }

  void finish() override {
    WeightMap map;
    std::int64_t total_bytes = 0;
    for (std::size_t number = 0; number < shards_.size(); ++number) {
      for (const Tensor& tensor : shards_[number]) {
        map[tensor.name] = shard_name(number);
        total_bytes += tensor.bytes;
      }
    }
    const std::string index = index_text(map, total_bytes);
    output_.write(fmt::format("model{}", index_suffix), std::as_bytes(std::span(index)));
    output_.commit();
  }

  [[nodiscard]] std::string shard_name(std::size_t number) const {
    return fmt::format("model-{:05}-of-{:05}{}", number + 1, shards_.size(), file_suffix);
  }

  OutputFolder output_;
  std::int64_t shard_size_;
  std::vector<std::vector<Tensor>> shards_;
  std::size_t finished_ = 0;
  std::size_t next_ = 0;  // Within the shard.
  std::optional<File> file_;
  std::optional<TensorFile> shard_;
};

}  // namespace

std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                      const WriteOptions& options) {
  const bool is_sharded = is_store(path) || path.native().ends_with(index_suffix);
  if (options.add && is_sharded) {
    fail("{}: nxa does not add to a folder of shards; name one of its files instead",
         path.string());
  }
  if (options.shard_size > 0) return std::make_unique<ShardedWriter>(path, options);
  if (is_sharded) {
    fail("{}: name a file to write, or a folder with convert {}", path.string(),
         Setting::shard_size);
  }
  return std::make_unique<FileWriter>(path, options);
}

}  // namespace nxa::safetensors
