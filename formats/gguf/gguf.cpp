#include "formats/gguf/gguf.hpp"

#include <map>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/elements/flat.hpp"
#include "formats/format/name_list.hpp"
#include "formats/gguf/block_source.hpp"
#include "formats/gguf/header.hpp"
#include "formats/storage/external.hpp"
#include "formats/storage/read_ahead.hpp"

namespace nxa::gguf {
namespace {

constexpr std::string_view part_number_key = "split.no";
constexpr std::string_view part_count_key = "split.count";
constexpr std::string_view tensor_count_key = "split.tensors.count";
constexpr std::int64_t max_parts = 65535;  // All that the key's usual type holds.

/// How llama.cpp ends the name of a split model's file.
std::string part_ending(std::int64_t number, std::int64_t count) {
  return fmt::format("-{:05}-of-{:05}.gguf", number + 1, count);
}

class ModelReader final : public Reader {
 public:
  ModelReader(std::shared_ptr<InputFile> file, ReadOptions options)
      : file_(std::move(file)), options_(std::move(options)) {
    file_->spool();
    Header header = read_header(file_);
    add_tensors(header, "");
    const std::int64_t parts = header.integer(part_count_key).value_or(1);
    const std::int64_t number = header.integer(part_number_key).value_or(0);
    if (parts > 1 && number == 0) add_other_parts(header, parts);
    if (parts > 1 && number != 0 && options_.warn && !options_.list_only) {
      options_.warn(fmt::format("{}: it is only file {} of {}; name the first to read the model",
                                file_->name(), number + 1, parts));
    }
    metadata_ = std::move(header.metadata);
  }

  Contents list(const std::string& name) override {
    Contents contents;
    std::vector<std::string_view> stored_names;
    for (const auto& [own, member] : members_) {
      if (!is_within(own, name)) continue;
      stored_names.push_back(member.tensor.name);
      if (std::optional<ArrayInfo> info = info_of(own, member)) {
        contents.arrays.push_back(*std::move(info));
      } else {
        contents.unsupported.push_back({own, reason_for(member), /*numeric=*/true});
      }
    }
    for (const auto& [own, reason] : missing_) {
      if (is_within(own, name)) contents.unsupported.push_back({own, reason, /*numeric=*/true});
    }
    complete_listing(contents, name, metadata_);
    warn_of_cleaned(file_->name(), stored_names, options_);
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    std::string label = label_of(file_->name(), name);
    if (missing_.contains(name)) fail("{}: cannot read {}", label, missing_.at(name));
    const auto found = members_.find(name);
    if (found == members_.end()) return std::nullopt;
    const auto& [tensor, part, big_endian] = found->second;
    std::optional<ArrayInfo> info = info_of(name, found->second);
    if (!info) fail("{}: cannot read {}", label, reason_for(found->second));

    SourceTraits traits{std::move(label), info->dtype, info->layout};
    std::shared_ptr<Source> source =
        tensor.type->dtype || options_.stored
            ? flat_source(bytes_of(part), std::move(traits), {tensor.offset, big_endian})
            : block_source(bytes_of(part), std::move(traits), tensor.offset, *tensor.type,
                           big_endian);
    return OpenArray{*std::move(info), std::move(source)};
  }

 private:
  struct Member {
    Tensor tensor;
    std::string part;  ///< The name of its file, or "" for the one that was opened.
    bool big_endian = false;
  };

  void add_tensors(Header& header, const std::string& part) {
    for (Tensor& tensor : header.tensors) {
      const std::string name = clean_name(tensor.name);
      if (name.empty()) fail_damaged("{}: one of its tensors has no name", file_->name());
      if (!members_.emplace(name, Member{std::move(tensor), part, header.big_endian}).second) {
        fail_damaged("{}: two of its tensors are named '{}'", file_->name(), name);
      }
    }
  }

  /// A file that is missing is listed, so that the others can be read, but not pass for the whole.
  void add_other_parts(Header& first, std::int64_t parts) {
    if (parts > max_parts) {
      fail("{}: it is split into {} files, and the limit is {}", file_->name(), parts, max_parts);
    }
    const std::string own = file_->path().filename();
    const std::string ending = part_ending(0, parts);
    const bool leads_on = file_->has_folder() && own.ends_with(ending);
    const std::string stem = leads_on ? own.substr(0, own.size() - ending.size()) : "model";
    for (std::int64_t number = 1; number < parts; ++number) {
      const std::string name = stem + part_ending(number, parts);
      const auto part = leads_on ? open_external(*file_, name, options_.allow_external) : nullptr;
      if (!part) {
        missing_[name] = leads_on ? "a file of this split model that is missing"
                                  : "a file of this split model, which is found only by the "
                                    "name of the first, NAME" +
                                        ending;
        continue;
      }
      Header header = read_header(part);
      if (header.integer(part_number_key) != number || header.integer(part_count_key) != parts) {
        fail_damaged("{}: it is not file {} of {}", part->name(), number + 1, parts);
      }
      add_tensors(header, name);
    }
    if (!missing_.empty()) return;
    const std::int64_t tensors = first.integer(tensor_count_key).value_or(std::ssize(members_));
    if (tensors != std::ssize(members_)) {
      fail_damaged("{}: its files hold {} tensors, and should hold {}", file_->name(),
                   members_.size(), tensors);
    }
    // They would be false in a copy.
    for (const std::string_view key : {part_number_key, part_count_key, tensor_count_key}) {
      remove_attribute(first.metadata, key);
    }
  }

  /// Nothing if it is not read.
  [[nodiscard]] std::optional<ArrayInfo> info_of(const std::string& name,
                                                 const Member& member) const {
    const TensorType* type = member.tensor.type;
    if (type == nullptr) return std::nullopt;
    Dims shape = member.tensor.shape;
    ArrayInfo info{.name = name, .stored_bytes = member.tensor.bytes};
    if (type->dtype) {
      info.dtype = *type->dtype;
    } else if (options_.stored) {
      info.dtype = Dtype::uint8;
      shape.back() = shape.back() / type->elements * type->bytes;
    } else if (type->decodes(member.big_endian)) {
      info.dtype = Dtype::float32;
      info.compression = type->name;
    } else {
      return std::nullopt;
    }
    info.layout = Layout(shape);
    return info;
  }

  static Message reason_for(const Member& member) {
    const TensorType* type = member.tensor.type;
    if (type == nullptr) return compose("elements of ggml's type {}", member.tensor.code);
    return compose("{}elements of the type {}; {} gives their bytes",
                   type->scheme ? "big-endian " : "", type->name, Setting::raw);
  }

  /// Of the other files only the last stays open, since there may be more than a process may open.
  const std::shared_ptr<ByteSource>& bytes_of(const std::string& part) {
    if (open_bytes_ && open_part_ == part) return open_bytes_;
    const auto file = part.empty() ? file_ : open_external(*file_, part, options_.allow_external);
    if (!file) fail_changed(part);
    open_part_ = part;
    return open_bytes_ = read_ahead(file);
  }

  std::shared_ptr<InputFile> file_;
  ReadOptions options_;
  Attributes metadata_;
  std::map<std::string, Member> members_;
  std::map<std::string, std::string> missing_;  // From the name of a file to the reason.
  std::string open_part_;
  std::shared_ptr<ByteSource> open_bytes_;
};

std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                    const ReadOptions& options) {
  return std::make_unique<ModelReader>(file, options);
}

}  // namespace
}  // namespace nxa::gguf

const nxa::Format nxa::gguf_format{
    .name = "gguf",
    .suffixes = {".gguf"},
    .has_names = true,
    .probe = [](InputFile& file) { return file.peek(0, 4) == gguf::magic; },
    .open = gguf::open_reader,
};
