#include "formats/mat/inflated.hpp"

#include <utility>

#include "formats/codecs/inflater.hpp"

namespace nxa::mat {
namespace {

class Inflated final : public ByteSource {
 public:
  Inflated(std::shared_ptr<InputFile> file, std::int64_t offset, std::int64_t size,
           std::string name)
      : file_(std::move(file)), offset_(offset), size_(size), name_(std::move(name)) {}

  [[nodiscard]] bool is_stream() const override { return true; }
  [[nodiscard]] ReadPrice price() const override { return file_->price(); }

  void read(std::int64_t offset, std::span<std::byte> to) override {
    if (inflater_ && offset < inflater_->position()) inflater_.reset();
    reach(offset);
    inflater_->read(to);
  }

  void reach(std::int64_t offset) override { started().pass_to(offset); }

  void read_to_end() override {
    if (!is_checked_) started().pass_to_end();
    is_checked_ = true;
    inflater_.reset();
  }

 private:
  Inflater& started() {
    if (!inflater_) {
      inflater_ = std::make_unique<Inflater>(Inflater::Stream{.file = *file_,
                                                              .offset = offset_,
                                                              .stored_bytes = size_,
                                                              .has_zlib_wrapper = true,
                                                              .name = name_});
    }
    return *inflater_;
  }

  std::shared_ptr<InputFile> file_;
  std::int64_t offset_;
  std::int64_t size_;
  std::string name_;
  std::unique_ptr<Inflater> inflater_;  // Only while it is being read.
  bool is_checked_ = false;
};

}  // namespace

std::shared_ptr<ByteSource> inflated(std::shared_ptr<InputFile> file, std::int64_t offset,
                                     std::int64_t size, std::string name) {
  return std::make_shared<Inflated>(std::move(file), offset, size, std::move(name));
}

}  // namespace nxa::mat
