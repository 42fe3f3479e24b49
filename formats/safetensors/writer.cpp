#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/format/additions.hpp"
#include "formats/safetensors/checkpoint.hpp"
#include "formats/safetensors/header_first_writer.hpp"
#include "formats/safetensors/safetensors.hpp"
#include "formats/safetensors/tensor_file.hpp"
#include "formats/storage/output_file.hpp"

namespace nxa::safetensors {
namespace {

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

}  // namespace

std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                      const WriteOptions& options) {
  const bool is_sharded = is_store(path) || path.native().ends_with(index_suffix);
  if (options.add && (is_sharded || options.is_model)) {
    fail("{}: nxa does not add to a folder of shards; name one of its files instead",
         path.string());
  }
  if (options.is_model) return create_model_writer(path, options);
  if (is_sharded) {
    fail("{}: name a file to write, or a folder with convert {}", path.string(),
         Setting::shard_size);
  }
  return std::make_unique<FileWriter>(path, options);
}

}  // namespace nxa::safetensors
