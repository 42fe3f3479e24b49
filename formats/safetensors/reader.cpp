#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "array/memory.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/elements/flat.hpp"
#include "formats/format/name_list.hpp"
#include "formats/safetensors/checkpoint.hpp"
#include "formats/safetensors/header.hpp"
#include "formats/safetensors/safetensors.hpp"
#include "kernels/cast.hpp"

namespace nxa::safetensors {
namespace {

/// Narrows the elements of a widened tensor again. Another program may have changed them.
class NarrowSource final : public FlatSource {
 public:
  NarrowSource(SourceTraits traits, std::shared_ptr<FlatSource> wide)
      : FlatSource(std::move(traits)),
        wide_(std::move(wide)),
        narrow_(wide_->traits().dtype, this->traits().dtype, Overflow::error) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    thread_local Scratch scratch;
    std::byte* stored = scratch.take(count);
    wide_->read_run(position, count, stored);
    if (narrow_(stored, to, count)) {
      fail_damaged("{}: the metadata calls it {}, but it holds larger values", traits().name,
                   traits().dtype);
    }
  }

 private:
  std::shared_ptr<FlatSource> wide_;
  CastKernel narrow_;
};

/// A file's header, with the tensors under nxa's names for them.
struct Shard {
  std::map<std::string, Tensor> tensors;
  Metadata metadata;
  std::int64_t data_offset = 0;
};

Shard read_shard(InputFile& file) {
  Header header = read_header(file);
  Shard shard{.metadata = std::move(header.metadata), .data_offset = header.data_offset};
  for (const Tensor& tensor : header.tensors) {
    const std::string name = clean_name(tensor.name);
    if (!shard.tensors.emplace(name, tensor).second) {
      fail_damaged("{}: two of its tensors are named '{}'", file.name(), name);
    }
  }
  return shard;
}

std::shared_ptr<InputFile> only_entry_file(const InputFile& folder) {
  const std::vector<std::filesystem::path> paths = entry_files(folder.path());
  if (paths.size() == 1) return folder.open_part(paths[0]);
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const std::filesystem::path& path : paths) names.push_back(path.filename());
  fail("{}: it holds no single checkpoint, but {}; name one of them", folder.name(),
       fmt::join(names, ", "));
}

/// A single file is read as a checkpoint of one shard, named "".
class CheckpointReader final : public Reader {
 public:
  CheckpointReader(const std::shared_ptr<InputFile>& file, ReadOptions options)
      : file_(file->is_folder() ? only_entry_file(*file) : file),
        name_(file->name()),
        options_(std::move(options)) {
    file_->spool();
    if (has_header(*file_) || !is_index(*file_)) {
      open_file_ = file_;
      for (const auto& [name, tensor] : shard("").tensors) shard_of_[name] = "";
      return;
    }
    for (const auto& [tensor, shard] : read_index(*file_)) {
      if (shard.empty() || !shard_of_.emplace(clean_name(tensor), shard).second) {
        fail_damaged("{}: it does not name one shard for '{}'", file_->name(), tensor);
      }
    }
  }

  Contents list(const std::string& name) override {
    Contents contents;
    std::vector<std::string_view> stored_names;
    for (const auto& [member, shard] : shard_of_) {
      if (!is_within(member, name)) continue;
      const Tensor& tensor = tensor_in(shard, member);
      stored_names.push_back(tensor.name);
      if (const std::optional<Dtype> dtype = readable_dtype(tensor)) {
        contents.arrays.push_back(info_of(member, tensor, *dtype));
      } else {
        contents.unsupported.push_back({member, reason_for(tensor), /*numeric=*/true});
      }
    }
    complete_listing(contents, name, root_attributes());
    warn_of_cleaned(name_, stored_names, options_);
    if (name.empty()) warn_of_unlisted();
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    const auto found = shard_of_.find(name);
    if (found == shard_of_.end()) return std::nullopt;
    const std::string& shard_name = found->second;
    const Tensor& tensor = tensor_in(shard_name, name);
    const std::string label = label_of(name_, name);
    const std::optional<Dtype> dtype = readable_dtype(tensor);
    if (!dtype) fail("{}: cannot read {}", label, reason_for(tensor));

    const ArrayInfo info = info_of(name, tensor, *dtype);
    const Dtype stored = tensor.narrow ? *dtype_of(tensor.type) : *dtype;
    std::shared_ptr<FlatSource> source =
        flat_source(file_of(shard_name), {label, stored, info.layout},
                    {.offset = shard(shard_name).data_offset + tensor.offset, .packed = true});
    if (tensor.narrow) {
      source = std::make_shared<NarrowSource>(SourceTraits{label, *dtype, info.layout}, source);
    }
    return OpenArray{info, source};
  }

 private:
  static ArrayInfo info_of(const std::string& name, const Tensor& tensor, Dtype dtype) {
    return {
        .name = name, .dtype = dtype, .layout = Layout(tensor.shape), .stored_bytes = tensor.bytes};
  }

  static Message reason_for(const Tensor& tensor) {
    const bool is_byte = bits_of_type(tensor.type) == 8;
    return compose("elements of the type {}{}", tensor.type,
                   is_byte ? compose("; {} uint8 gives their bits", Setting::dtype) : "");
  }

  [[nodiscard]] std::optional<Dtype> readable_dtype(const Tensor& tensor) const {
    if (tensor.narrow) return tensor.narrow;
    if (const std::optional<Dtype> dtype = dtype_of(tensor.type)) return dtype;
    const bool fits = options_.dtype && bits_of(*options_.dtype) == bits_of_type(tensor.type);
    return fits ? options_.dtype : std::nullopt;
  }

  /// Only the last one stays open, since a checkpoint may have more than a process may open.
  const std::shared_ptr<InputFile>& file_of(const std::string& shard_name) {
    if (!open_file_ || open_shard_ != shard_name) {
      open_file_ = file_->open_part(find_shard(*file_, shard_name, options_.allow_external));
      open_shard_ = shard_name;
    }
    return open_file_;
  }

  const Shard& shard(const std::string& shard_name) {
    if (const auto found = shards_.find(shard_name); found != shards_.end()) return found->second;
    return shards_.emplace(shard_name, read_shard(*file_of(shard_name))).first->second;
  }

  const Tensor& tensor_in(const std::string& shard_name, const std::string& name) {
    const std::map<std::string, Tensor>& tensors = shard(shard_name).tensors;
    const auto found = tensors.find(name);
    if (found == tensors.end()) {
      fail_damaged("{}: it puts '{}' in {}, which has no such tensor", file_->name(), name,
                   shard_name);
    }
    return found->second;
  }

  /// Where shards disagree, the first one's.
  [[nodiscard]] Attributes root_attributes() const {
    Metadata metadata;
    for (const auto& [name, shard] : shards_) {
      metadata.insert(shard.metadata.begin(), shard.metadata.end());
    }
    Attributes attributes;
    for (const auto& [key, value] : metadata) attributes.push_back({key, value});
    return attributes;
  }

  void warn_of_unlisted() const {
    for (const auto& [shard_name, shard] : shards_) {
      const auto unlisted = std::ranges::find_if(
          shard.tensors, [&](const auto& tensor) { return !shard_of_.contains(tensor.first); });
      if (unlisted == shard.tensors.end() || !options_.warn) continue;
      options_.warn(fmt::format("{}: it leaves out tensors of {}, such as '{}'; read that shard",
                                file_->name(), shard_name, unlisted->first));
    }
  }

  std::shared_ptr<InputFile> file_;  // The index, or the single file.
  std::string name_;
  ReadOptions options_;
  std::map<std::string, std::string> shard_of_;
  std::map<std::string, Shard> shards_;  // Those read so far.
  std::string open_shard_;
  std::shared_ptr<InputFile> open_file_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                    const ReadOptions& options) {
  return std::make_unique<CheckpointReader>(file, options);
}

}  // namespace nxa::safetensors
