#include "formats/files/checked_source.hpp"

#include <utility>

namespace nxa {
namespace {

template <class Base>
class Checked : public Base {
 public:
  Checked(std::shared_ptr<Base> source, InputVersions::Part files)
      : Base(source->traits()), source_(std::move(source)), files_(std::move(files)) {}

  void set_cache_bytes(std::int64_t bytes) override { source_->set_cache_bytes(bytes); }

  void finish() override {
    source_->finish();
    files_.check();
  }

 protected:
  std::shared_ptr<Base> source_;

 private:
  InputVersions::Part files_;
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

std::shared_ptr<Source> checked_source(std::shared_ptr<Source> source, InputVersions::Part files) {
  if (auto flat = std::dynamic_pointer_cast<FlatSource>(source)) {
    return std::make_shared<CheckedRuns>(std::move(flat), std::move(files));
  }
  return std::make_shared<CheckedBoxes>(std::move(source), std::move(files));
}

}  // namespace nxa
