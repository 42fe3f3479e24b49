#include "formats/elements/computed_source.hpp"

#include <utility>

#include "engine/execute.hpp"
#include "engine/overlap.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

class BlockSink final : public Sink {
 public:
  explicit BlockSink(Block to) : Sink({.in_memory = true}), to_(std::move(to)) {}

  void write(const Box& box, const Block& values, const WaitForTurn& /*wait*/) override {
    copy_block(values, part_of(to_, box));
  }
  std::optional<Block> place_of(const Box& box) override { return part_of(to_, box); }

 private:
  Block to_;
};

class ComputedSource final : public Source {
 public:
  ComputedSource(SourceTraits traits, NodePtr node)
      : Source(std::move(traits)), node_(std::move(node)) {}

  void read(const Box& box, const Block& to) override {
    BlockSink sink(to);
    execute(graph::slice(node_, box), sink, {.threads = 1});
  }

 private:
  NodePtr node_;
};

}  // namespace

std::shared_ptr<Source> computed_source(NodePtr node, std::string name) {
  SourceTraits traits{std::move(name), graph::dtype_of(node), Layout(graph::shape_of(node))};
  return std::make_shared<ComputedSource>(std::move(traits), std::move(node));
}

}  // namespace nxa
