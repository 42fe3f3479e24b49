#pragma once

#include <memory>
#include <string>

#include "engine/node.hpp"
#include "engine/source.hpp"

namespace nxa {

/// The elements of a Source.
class LoadNode : public Node {
 public:
  LoadNode(std::shared_ptr<Source> source, const Dims& shape);

  [[nodiscard]] const std::shared_ptr<Source>& source() const override { return source_; }

  [[nodiscard]] std::string signature() const override;
  [[nodiscard]] NodePtr with_operands(std::vector<NodePtr> operands) const override;
  [[nodiscard]] Cost cost(const Box& box) const override;
  [[nodiscard]] Grain grain(std::span<const Grain> operands) const override;
  void fill(Workspace& space, const Box& box, const Block& to) const override;

 protected:
  /// The threads that may read one box.
  [[nodiscard]] int readers_in(const Workspace& space) const;

 private:
  std::shared_ptr<Source> source_;
};

/// A view of the positions of a FlatSource. It takes in every move that strides can express.
class FlatLoadNode final : public LoadNode {
 public:
  /// Sources with the same `content`, unless it is empty, hold the same elements.
  FlatLoadNode(const std::shared_ptr<FlatSource>& source, Layout layout, std::string content = "");

  [[nodiscard]] const Layout* positions() const override { return &layout_; }
  [[nodiscard]] NodePtr with_layout(const Layout& layout) const {
    return std::make_shared<FlatLoadNode>(flat_, layout, content_);
  }

  [[nodiscard]] std::string signature() const override;
  [[nodiscard]] NodePtr with_operands(std::vector<NodePtr> operands) const override;
  [[nodiscard]] NodePtr absorb(const Move& move, const Dims& shape) const override;
  [[nodiscard]] Cost cost(const Box& box) const override;
  [[nodiscard]] Grain grain(std::span<const Grain> operands) const override;
  [[nodiscard]] ConstBlock produce(Workspace& space, const Box& box) const override;
  void fill(Workspace& space, const Box& box, const Block& to) const override;

 private:
  std::shared_ptr<FlatSource> flat_;
  Layout layout_;
  std::string content_;
};

}  // namespace nxa
