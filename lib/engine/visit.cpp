#include "engine/visit.hpp"

#include "engine/execute.hpp"
#include "engine/node.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

/// With chunks of one element, no shape of block is dearer than another, so the sources decide.
class VisitSink final : public Sink {
 public:
  VisitSink(int rank, const BlockVisitor& visit, const SharedVisit& shared)
      : Sink({.chunks = Dims::filled(rank, 1), .shared = true, .carries = bool(shared.carry)}),
        visit_(visit),
        shared_(shared) {}

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) override {
    visit_(box, values, wait_for_turn);
  }

  void carry(Cargo& cargo) override { shared_.carry(cargo); }
  void unite(Team& team) override { shared_.unite(team); }

 private:
  const BlockVisitor& visit_;
  const SharedVisit& shared_;
};

/// Shows its operands to a visitor. It is only ever a plan's result, which is made once, and its
/// own elements mean nothing.
class PairNode final : public Node {
 public:
  PairNode(const std::vector<NodePtr>& operands, const PairVisitor& visit)
      : Node(Dtype::uint8, operands[0]->shape(), operands), visit_(visit) {}

  std::string signature() const override { return "visit"; }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<PairNode>(operands, visit_);
  }

  void fill(Workspace& space, const Box& box, const Block& /*to*/) const override {
    const ConstBlock a = space.densify(space.produce(operand(0), box));
    const ConstBlock b = space.densify(space.produce(operand(1), box));
    visit_(box, a, b);
  }

 private:
  const PairVisitor& visit_;
};

}  // namespace

void visit_blocks(const NodePtr& node, const BlockVisitor& visit, Options options,
                  const SharedVisit& shared) {
  if (!shared.unite) options.team = nullptr;
  VisitSink sink(node->rank(), visit, shared);
  execute(node, sink, options);
}

void visit_pairs(const NodePtr& a, const NodePtr& b, const PairVisitor& visit,
                 const Options& options, const SharedVisit& shared) {
  visit_blocks(
      std::make_shared<PairNode>(std::vector{a, b}, visit),
      [](const Box&, const ConstBlock&, const WaitForTurn&) {}, options, shared);
}

}  // namespace nxa
