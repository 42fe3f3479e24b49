#include <algorithm>
#include <map>
#include <utility>

#include "array/axes.hpp"
#include "array/memory.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/elements/exponent_source.hpp"
#include "formats/elements/flat.hpp"
#include "formats/format/name_list.hpp"
#include "formats/format/shards.hpp"
#include "formats/safetensors/checkpoint.hpp"
#include "formats/safetensors/config.hpp"
#include "formats/safetensors/header.hpp"
#include "formats/safetensors/model_folder.hpp"
#include "formats/safetensors/safetensors.hpp"
#include "formats/storage/external.hpp"
#include "formats/storage/read_ahead.hpp"
#include "group/scaling.hpp"
#include "kernels/cast.hpp"

namespace nxa::safetensors {
namespace {

constexpr std::string_view exponent_type = "F8_E8M0";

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

/// A tensor under nxa's name for it.
struct Member {
  std::string name;
  std::string_view shard;
  const Tensor* tensor = nullptr;  ///< Null in an index, which only names the shard.
};

/// Puts them in name order. Returns one whose name another has too, or null.
const Member* sort_members(std::vector<Member>& members) {
  if (!std::ranges::is_sorted(members, {}, &Member::name)) {
    std::ranges::stable_sort(members, {}, &Member::name);
  }
  const auto first = std::ranges::adjacent_find(members, {}, &Member::name);
  return first == members.end() ? nullptr : &first[1];
}

const Member* find_member(const std::vector<Member>& members, const std::string& name) {
  const auto found = std::ranges::lower_bound(members, name, {}, &Member::name);
  return found != members.end() && found->name == name ? &*found : nullptr;
}

struct Shard {
  Header header;
  std::vector<Member> members;
};

Shard read_shard(InputFile& file) {
  Shard shard{read_header(file)};
  shard.members.reserve(shard.header.tensors.size());
  for (const Tensor& tensor : shard.header.tensors) {
    shard.members.push_back({.name = clean_name(tensor.name), .tensor = &tensor});
  }
  if (const Member* repeated = sort_members(shard.members)) {
    fail_damaged("{}: two of its tensors are named '{}'", file.name(), repeated->name);
  }
  return shard;
}

/// A single file is read as a checkpoint of one shard, named "".
class CheckpointReader final : public WeightsReader {
 public:
  CheckpointReader(std::shared_ptr<InputFile> file, std::string name, ReadOptions options)
      : file_(std::move(file)), name_(std::move(name)), options_(std::move(options)) {
    file_->spool();
    if (has_header(*file_) || !is_index(*file_)) {
      members_ = &shard("").members;
      return;
    }
    index_ = read_index(*file_);
    const auto refuse = [&](std::string_view tensor) {
      fail_damaged("{}: it does not name one shard for '{}'", file_->name(), tensor);
    };
    for (const auto& [tensor, shard] : index_) {
      if (shard.empty()) refuse(tensor);
      indexed_.push_back({clean_name(tensor), shard});
    }
    if (const Member* repeated = sort_members(indexed_)) refuse(repeated->name);
  }

  Contents list(const std::string& name) override {
    if (find_member(*members_, name) == nullptr) add_unlisted();
    Contents contents;
    std::vector<std::string_view> stored_names;
    if (name.empty()) contents.arrays.reserve(members_->size());
    for (const Member& member : *members_) {
      if (!is_within(member.name, name)) continue;
      const Tensor& tensor = tensor_of(member);
      if (tensor.name != member.name) stored_names.push_back(tensor.name);
      if (const std::optional<Dtype> dtype = readable_dtype(tensor)) {
        contents.arrays.push_back(info_of(member.name, tensor, *dtype));
      } else {
        contents.unsupported.push_back({member.name, reason_for(tensor), /*numeric=*/true});
      }
    }
    complete_listing(contents, name, root_attributes());
    warn_of_cleaned(name_, stored_names, options_);
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    // A job on a whole file asks for them in order.
    const bool is_next = next_ < members_->size() && (*members_)[next_].name == name;
    const Member* member = is_next ? &(*members_)[next_] : find_member(*members_, name);
    if (member == nullptr && add_unlisted()) member = find_member(*members_, name);
    if (member == nullptr) return std::nullopt;
    next_ = member - members_->data() + 1;
    const Tensor& tensor = tensor_of(*member);
    std::string label = label_of(name_, name);
    const std::optional<Dtype> dtype = readable_dtype(tensor);
    if (!dtype) fail("{}: cannot read {}", label, reason_for(tensor));

    ArrayInfo info = info_of(name, tensor, *dtype);
    const bool is_exponent = tensor.type == exponent_type && dtype == Dtype::float32;
    const Dtype stored = tensor.narrow ? *dtype_of(tensor.type)
                         : is_exponent ? Dtype::uint8
                                       : *dtype;
    const std::int64_t offset = shard(member->shard).header.data_offset + tensor.offset;
    std::shared_ptr<FlatSource> source =
        flat_source(open_shard(member->shard).bytes, {std::move(label), stored, info.layout},
                    {.offset = offset, .packed = true});
    if (is_exponent) {
      source = exponent_source(std::move(source));
    } else if (stored != *dtype) {
      SourceTraits traits = source->traits();
      traits.dtype = *dtype;
      source = std::make_shared<NarrowSource>(std::move(traits), source);
    }
    return OpenArray{std::move(info), std::move(source)};
  }

  InputFolder folder(const std::string& name) override {
    if (!index_.empty()) return {.checkpoints = {{"", checkpoint()}}};
    if (name.empty() && is_one_of_several_shards(*file_)) refuse_lone_shard(name_);
    return {};
  }

  InputCheckpoint checkpoint() override {
    add_unlisted();
    InputCheckpoint found{.entry = file_->path().filename()};
    found.stem = usual_stem(found.entry);
    if (members_ == &indexed_) found.index_metadata = read_index_metadata(*file_);
    for (const Member& member : *members_) {
      const Tensor& tensor = tensor_of(member);
      found.shards[member.name] = member.shard.empty() ? found.entry : member.shard;
      found.elements += product(tensor.shape);
      const std::optional<Dtype> dtype = readable_dtype(tensor);
      if (!dtype || !may_be_scaled(*dtype)) continue;
      for (const std::string_view suffix : scale_suffixes) {
        if (find_member(*members_, member.name + std::string(suffix)) != nullptr)
          found.has_scaled_weights = true;
      }
    }
    return found;
  }

 private:
  struct OpenShard {
    std::string_view name;
    std::shared_ptr<InputFile> file;
    std::shared_ptr<ByteSource> bytes;
  };

  ArrayInfo info_of(const std::string& name, const Tensor& tensor, Dtype dtype) {
    ArrayInfo info{
        .name = name, .dtype = dtype, .layout = Layout(tensor.shape), .stored_bytes = tensor.bytes};
    if (kind_of(dtype) == Kind::floating && bits_of(dtype) <= 8) {
      if (!scale_block_) scale_block_ = scale_block_beside(*file_);
      info.scale_block = *scale_block_;
    }
    return info;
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
    if (fits) return options_.dtype;
    return tensor.type == exponent_type ? std::optional(Dtype::float32) : std::nullopt;
  }

  /// Only the last one stays open, since a checkpoint may have more than a process may open.
  const OpenShard& open_shard(std::string_view name) {
    if (open_.file && open_.name == name) return open_;
    const auto file = name.empty() ? file_ : open_external(*file_, name, options_.allow_external);
    if (!file) fail_damaged("{}: its shard '{}' is missing", file_->name(), name);
    open_ = {name, file, read_ahead(file)};
    return open_;
  }

  const Shard& shard(std::string_view name) {
    if (const auto found = shards_.find(name); found != shards_.end()) return found->second;
    return shards_.emplace(name, read_shard(*open_shard(name).file)).first->second;
  }

  const Tensor& tensor_of(const Member& member) {
    if (member.tensor != nullptr) return *member.tensor;
    const Member* found = find_member(shard(member.shard).members, member.name);
    if (found == nullptr) {
      fail_damaged("{}: it puts '{}' in {}, which has no such tensor", file_->name(), member.name,
                   member.shard);
    }
    return *found->tensor;
  }

  /// Where shards disagree, the first one's.
  [[nodiscard]] Attributes root_attributes() const {
    Metadata metadata;
    for (const auto& [name, shard] : shards_) {
      metadata.insert(shard.header.metadata.begin(), shard.header.metadata.end());
    }
    Attributes attributes;
    for (const auto& [key, value] : metadata) attributes.push_back({key, value});
    return attributes;
  }

  /// transformers loads all that the shards hold, whatever the index leaves out. Returns whether
  /// this call found any such tensor.
  bool add_unlisted() {
    if (index_.empty() || has_unlisted_) return false;
    for (const auto& [tensor, name] : index_) shard(name);
    std::vector<Member> all = indexed_;
    for (const auto& [name, shard] : shards_) {
      for (const Member& member : shard.members) {
        if (find_member(indexed_, member.name) == nullptr) all.push_back({member.name, name});
      }
    }
    if (const Member* repeated = sort_members(all)) {
      fail_damaged("{}: it leaves out '{}', which two shards hold", file_->name(), repeated->name);
    }
    has_unlisted_ = true;
    indexed_.swap(all);
    return indexed_.size() > all.size();
  }

  std::shared_ptr<InputFile> file_;  // The index, or the single file.
  std::string name_;
  ReadOptions options_;
  WeightMap index_;  // Holds the names of the shards.
  std::vector<Member> indexed_;
  const std::vector<Member>* members_ = &indexed_;  // Or those of the single file.
  std::map<std::string_view, Shard> shards_;        // Those read so far.
  bool has_unlisted_ = false;                       // Whether `indexed_` has them.
  OpenShard open_;
  std::optional<Dims> scale_block_;  // Once a tensor has needed it.
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<WeightsReader> open_checkpoint(const std::shared_ptr<InputFile>& file,
                                               std::string name, const ReadOptions& options) {
  return std::make_unique<CheckpointReader>(file, std::move(name), options);
}

}  // namespace nxa::safetensors
