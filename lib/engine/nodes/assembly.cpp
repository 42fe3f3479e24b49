#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "engine/overlap.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

class AssemblyNode final : public Node {
 public:
  AssemblyNode(const Dims& shape, const std::vector<NodePtr>& pieces, std::vector<Box> places)
      : Node(pieces[0]->dtype(), shape, pieces), places_(std::move(places)) {
    follow_operands();
  }

  std::string signature() const override {
    std::string text = "assembly";
    for (const Box& place : places_) text += fmt::format(" {} {}", place.start, place.step);
    return text;
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<AssemblyNode>(shape(), operands, places_);
  }

  std::vector<Need> needs(const Box& box) const override {
    std::vector<Need> all;
    for (const Part& part : parts_of(box)) all.push_back({part.piece, part.overlap.in_second});
    return all;
  }

  std::vector<Need> typical_needs(const Box& box) const override {
    std::vector<Need> all;
    for (int piece = 0; piece < std::ssize(places_); ++piece) {
      if (places_[piece].count == shape()) all.clear();
      if (product(places_[piece].count) > 0) all.push_back(typical_need(piece, box));
    }
    return all;
  }

  /// The largest piece with cuts along an axis decides them.
  Grain grain(std::span<const Grain> operands) const override {
    Grain grain(rank());
    for (int axis = 0; axis < rank(); ++axis) {
      std::int64_t largest = 0;
      for (std::size_t piece = 0; piece < places_.size(); ++piece) {
        const Box& place = places_[piece];
        const bool has_cuts = operands[piece].size[axis] > 1 && place.step[axis] == 1;
        if (!has_cuts || product(place.count) <= largest) continue;
        largest = product(place.count);
        grain.follow(axis, operands[piece], axis, -place.start[axis], 1);
      }
    }
    return grain;
  }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    const std::vector<Part> parts = parts_of(box);
    if (parts.size() > 1) return Node::produce(space, box);
    return space.produce(operand(parts[0].piece), parts[0].overlap.in_second);
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    for (const auto& [piece, overlap] : parts_of(box)) {
      space.fill(operand(piece), overlap.in_second, part_of(to, overlap.in_first));
    }
  }

 private:
  struct Part {
    int piece;
    Overlap overlap;
  };

  /// The pieces that show in the box, from the bottom up.
  std::vector<Part> parts_of(const Box& box) const {
    std::vector<Part> parts;
    for (int piece = 0; piece < std::ssize(places_); ++piece) {
      if (product(places_[piece].count) == 0) continue;
      std::optional<Overlap> overlap = overlap_of(box, places_[piece]);
      if (!overlap) continue;
      if (overlap->in_first.count == box.count) parts.clear();
      parts.push_back({piece, std::move(*overlap)});
    }
    return parts;
  }

  /// As much of the piece as such a box can meet, and the share of such boxes that do.
  Need typical_need(int piece, const Box& box) const {
    const Box& place = places_[piece];
    Need need{piece, box};
    for (int axis = 0; axis < rank(); ++axis) {
      const std::int64_t divisor = std::gcd(box.step[axis], place.step[axis]);
      const std::int64_t step = box.step[axis] / divisor;
      const std::int64_t reached = ceil_div(place.count[axis], step);
      const std::int64_t count =
          std::min(reached, ceil_div(box.count[axis], place.step[axis] / divisor));
      const std::int64_t room = place.count[axis] - 1 - (count - 1) * step;
      const std::int64_t start = (box.start[axis] - place.start[axis]) / place.step[axis];
      need.box.set(axis, std::clamp<std::int64_t>(start, 0, room), count, step);
      const double boxes = double(ceil_div(shape()[axis], box.step[axis])) / box.count[axis];
      need.times *= std::min(1.0, double(reached) / count / boxes);
    }
    return need;
  }

  std::vector<Box> places_;
};

}  // namespace

NodePtr graph::assemble(const Dims& shape, const std::vector<NodePtr>& pieces,
                        std::vector<Box> places) {
  return std::make_shared<AssemblyNode>(shape, pieces, std::move(places));
}

}  // namespace nxa
