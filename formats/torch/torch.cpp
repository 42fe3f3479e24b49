#include "formats/torch/torch.hpp"

#include <algorithm>
#include <utility>

#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/elements/exponent_source.hpp"
#include "formats/elements/flat.hpp"
#include "formats/elements/strings.hpp"
#include "formats/format/name_list.hpp"
#include "formats/format/shards.hpp"
#include "formats/torch/checkpoint.hpp"
#include "formats/torch/members.hpp"
#include "formats/zip/records.hpp"

namespace nxa::torch {
namespace {

Checkpoint read_checkpoint(const std::shared_ptr<InputFile>& file) {
  file->spool();
  if (zip::is_archive(*file)) return read_archive(file);
  if (is_legacy(*file)) return read_legacy(file);
  fail_damaged("{}: it does not start as a PyTorch checkpoint does", file->name());
}

ArrayInfo info_of(const std::string& name, const StoredArray& array) {
  const Layout& layout = array.layout;
  // An expanded tensor stores fewer than it has.
  const std::int64_t stored = std::min(layout.size(), layout.span().hi) * width_of(array.dtype);
  ArrayInfo info{.name = name, .dtype = array.dtype, .layout = layout, .stored_bytes = stored};
  if (array.is_exponent) info.dtype = Dtype::float32;
  if (!array.text) return info;
  info.dtype = Dtype::int64;
  info.layout = Layout(Dims(layout.shape().begin(), layout.shape().end() - 1));
  info.text = array.text;
  return info;
}

class CheckpointReader final : public Reader {
 public:
  CheckpointReader(std::shared_ptr<InputFile> file, Checkpoint checkpoint,
                   const ReadOptions& options)
      : file_(std::move(file)),
        pickle_bytes_(checkpoint.pickle.source()),
        storages_(std::move(checkpoint.storages)),
        big_endian_(checkpoint.big_endian),
        members_(members_of(checkpoint.pickle, options.dtype)) {
    if (!checkpoint.has_constants) return;
    const std::string name = "#constants";
    members_.unread[name] = {name, "the tensors in TorchScript's code", /*numeric=*/true};
  }

  Contents list(const std::string& name) override {
    Contents contents;
    for (const auto& [own, array] : members_.arrays) {
      if (is_within(own, name)) contents.arrays.push_back(info_of(own, array));
    }
    for (const auto& [own, object] : members_.unread) {
      if (is_within(own, name)) contents.unsupported.push_back(object);
    }
    const bool is_bare = members_.arrays.contains("") || members_.unread.contains("");
    if (is_bare && members_.arrays.size() + members_.unread.size() == 1 &&
        members_.attributes.empty()) {
      return contents;
    }
    complete_listing(contents, name, {});
    add_attributes(contents, name);
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    std::string label = label_of(file_->name(), name);
    if (const auto unread = members_.unread.find(name); unread != members_.unread.end()) {
      fail("{}: cannot read {}", label, unread->second.reason);
    }
    const auto found = members_.arrays.find(name);
    if (found == members_.arrays.end()) return std::nullopt;
    const StoredArray& array = found->second;
    const auto* key = std::get_if<std::string>(&array.place);
    const Region region =
        key != nullptr ? storages_->open(*key)
                       : Region{open_payload(pickle_bytes_, std::get<Payload>(array.place), label)};
    std::shared_ptr<FlatSource> source = flat_source(
        region.bytes, {std::move(label), array.dtype, array.layout},
        {region.offset + array.offset, key != nullptr ? big_endian_ : array.big_endian});
    if (array.is_exponent) source = exponent_source(std::move(source));
    return OpenArray{info_of(name, array),
                     array.text ? padded_strings(source, *array.text) : source};
  }

  void verify_rest() override { storages_->verify(); }

  InputFolder folder(const std::string& name) override {
    if (name.empty() && is_named_as_one_of_several(*file_)) refuse_lone_shard(file_->name());
    return {};
  }

 private:
  /// A group may have nothing else, as a module without tensors has.
  void add_attributes(Contents& contents, const std::string& top) const {
    const std::ptrdiff_t implied = std::ssize(contents.groups);
    for (const auto& [name, attributes] : members_.attributes) {
      if (!is_within(name, top)) continue;
      const auto end = contents.groups.begin() + implied;
      const auto group =
          std::ranges::lower_bound(contents.groups.begin(), end, name, {}, &GroupInfo::name);
      if (group != end && group->name == name) {
        group->attributes = attributes;
      } else if (!members_.arrays.contains(name)) {
        contents.groups.push_back({name, attributes});
      }
    }
    sort_by_name(contents);
  }

  std::shared_ptr<InputFile> file_;
  std::shared_ptr<ByteSource> pickle_bytes_;
  std::unique_ptr<Storages> storages_;
  bool big_endian_;
  Members members_;
};

std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                    const ReadOptions& options) {
  return std::make_unique<CheckpointReader>(file, read_checkpoint(file), options);
}

}  // namespace
}  // namespace nxa::torch

const nxa::Format nxa::torch_format{
    .name = "torch",
    .suffixes = {".pt", ".pth", ".bin", ".ckpt"},
    .has_names = true,
    .has_bare_arrays = true,
    .probe = [](InputFile& file) { return torch::is_archive(file) || torch::is_legacy(file); },
    .open = torch::open_reader,
};
