#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/elements/flat.hpp"
#include "formats/format/additions.hpp"
#include "formats/format/utf8.hpp"
#include "formats/safetensors/checkpoint.hpp"
#include "formats/safetensors/header.hpp"
#include "formats/safetensors/safetensors.hpp"
#include "formats/storage/destination.hpp"
#include "formats/storage/output_file.hpp"
#include "formats/storage/output_folder.hpp"

namespace nxa::safetensors {
namespace {

using Fill = std::function<void(Sink&)>;

/// Stores int4 as int8.
class SignExtendingSink final : public FlatSink {
 public:
  SignExtendingSink(const Dims& shape, FlatSink& wide)
      : FlatSink(shape, wide.traits().sequential), wide_(wide) {}

  void write_run(std::int64_t position, std::int64_t count, std::byte* values) override {
    auto* codes = reinterpret_cast<std::int8_t*>(values);
    for (std::int64_t i = 0; i < count; ++i) codes[i] = std::int8_t((codes[i] ^ 8) - 8);
    wide_.write_run(position, count, values);
  }

 private:
  FlatSink& wide_;
};

/// One file, whose header is written at once and whose tensors are then filled in.
class TensorFile {
 public:
  /// A sequential file's tensors must be filled in the order of `tensors`.
  TensorFile(const File& file, bool sequential, std::vector<Tensor> tensors,
             const Metadata& metadata)
      : file_(file), sequential_(sequential) {
    // With the widest first, each tensor is aligned for its type.
    const auto width = [](const Tensor& tensor) { return bits_of_type(tensor.type); };
    if (!sequential) std::ranges::stable_sort(tensors, std::greater(), width);
    std::int64_t end = 0;
    for (Tensor& tensor : tensors) tensor.offset = std::exchange(end, end + tensor.bytes);

    const std::string header = header_bytes(tensors, metadata);
    for (const Tensor& tensor : tensors) offsets_[tensor.name] = std::ssize(header) + tensor.offset;
    file.write(std::as_bytes(std::span(header)));
    if (!sequential) file.reserve(std::ssize(header) + end);
  }

  [[nodiscard]] std::int64_t offset_of(const std::string& name) const { return offsets_.at(name); }

  void add(const ArraySpec& spec, const Fill& fill) const {
    const FlatTarget target{.offset = offset_of(spec.name),
                            .sequential = sequential_,
                            .packed = spec.dtype == Dtype::float4_e2m1fn};
    const std::unique_ptr<FlatSink> sink = flat_sink(file_, spec.dtype, spec.shape, target);
    if (spec.dtype != Dtype::int4) return fill(*sink);
    SignExtendingSink extending(spec.shape, *sink);
    fill(extending);
  }

 private:
  const File& file_;
  bool sequential_;
  std::map<std::string, std::int64_t> offsets_;
};

/// Gathers what a header needs, which must be known before the first element is written.
class HeaderFirstWriter : public Writer {
 public:
  HeaderFirstWriter(const std::filesystem::path& path, const Warn& warn)
      : name_(path == "-" ? "standard output" : path.string()), recoder_(warn) {}

  void announce(std::span<const ArraySpec> arrays) final {
    announced_ = true;
    std::set<std::string_view> names;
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
    if (!announced_) announce({&spec, 1});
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
  bool announced_ = false;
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
    std::vector<Tensor> all = old_.tensors;
    all.insert(all.end(), tensors_.begin(), tensors_.end());
    metadata_.merge(old_.metadata);
    file_.emplace(output_.file(), output_.sequential(), std::move(all), metadata_);
  }

  void drop_replaced() {
    std::set<std::string> names;
    for (const Tensor& tensor : tensors_) names.insert(tensor.name);
    std::erase_if(old_.tensors, [&](const Tensor& tensor) {
      const bool replaced = names.contains(clean_name(tensor.name));
      if (replaced && !overwrite_) refuse_existing_array(name_, tensor.name);
      return replaced;
    });
  }

  void add(const ArraySpec& spec, const Fill& fill) override { file_->add(spec, fill); }

  void finish() override {
    for (const Tensor& tensor : old_.tensors) {
      copy_bytes(*old_file_, old_.data_offset + tensor.offset, output_.file(),
                 file_->offset_of(tensor.name), tensor.bytes);
    }
    output_.commit();
  }

  OutputFile output_;
  bool overwrite_;
  std::optional<InputFile> old_file_;  // The one that is added to.
  Header old_;
  std::optional<TensorFile> file_;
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
    shard_->add(spec, fill);
    if (spec.name != shards_[finished_].back().name) return;
    check_written(*file_);
    shard_.reset();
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
  std::optional<File> file_;
  std::optional<TensorFile> shard_;
};

}  // namespace

std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                      const WriteOptions& options) {
  std::error_code ignored;
  const bool is_sharded =
      std::filesystem::is_directory(path, ignored) || path.native().ends_with(index_suffix);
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
