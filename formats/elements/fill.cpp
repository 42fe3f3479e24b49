#include "formats/elements/fill.hpp"

#include <utility>

#include "formats/elements/chunked_source.hpp"

namespace nxa {
namespace {

class FillSource final : public Source {
 public:
  FillSource(std::string name, const Dims& shape, Fill fill)
      : Source({.name = std::move(name), .dtype = fill.dtype, .layout = Layout(shape)}),
        fill_(std::move(fill)) {}

  void read(const Box& box, const Block& to) override {
    copy_piece(fill_.broadcast(traits().layout.shape()), box, to);
  }

 private:
  Fill fill_;
};

}  // namespace

ConstBlock Fill::broadcast(const Dims& shape) const {
  Dims all_strides = strides;
  while (all_strides.size() < shape.size()) all_strides.insert(0, 0);
  return {values.data(), dtype, shape, all_strides};
}

std::shared_ptr<Source> fill_source(std::string name, const Dims& shape, Fill fill) {
  return std::make_shared<FillSource>(std::move(name), shape, std::move(fill));
}

}  // namespace nxa
