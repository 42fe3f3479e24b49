#include "formats/files/checked_source.hpp"

#include <utility>
#include <vector>

namespace nxa {
namespace {

template <class Base>
class Checked : public Base {
 public:
  Checked(std::shared_ptr<Base> source, std::shared_ptr<const InputVersions> versions)
      : Base(source->traits()),
        source_(std::move(source)),
        versions_(std::move(versions)),
        open_files_(versions_->open_files()) {}

  void set_cache_bytes(std::int64_t bytes) override { source_->set_cache_bytes(bytes); }

  void finish() override {
    source_->finish();
    versions_->check();
  }

 protected:
  std::shared_ptr<Base> source_;

 private:
  std::shared_ptr<const InputVersions> versions_;
  std::vector<std::shared_ptr<InputFile>> open_files_;
};

class CheckedRuns final : public Checked<FlatSource> {
 public:
  using Checked::Checked;

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    source_->read_run(position, count, to);
  }
  [[nodiscard]] const std::byte* memory() const override { return source_->memory(); }
};

class CheckedBoxes final : public Checked<Source> {
 public:
  using Checked::Checked;

  void read(const Box& box, const Block& to) override { source_->read(box, to); }
};

}  // namespace

std::shared_ptr<Source> checked_source(std::shared_ptr<Source> source,
                                       std::shared_ptr<const InputVersions> versions) {
  if (auto flat = std::dynamic_pointer_cast<FlatSource>(source)) {
    return std::make_shared<CheckedRuns>(std::move(flat), std::move(versions));
  }
  return std::make_shared<CheckedBoxes>(std::move(source), std::move(versions));
}

}  // namespace nxa
