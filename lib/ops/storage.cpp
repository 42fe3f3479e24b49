// The operations that deal with how elements are held: their bits, their dtype and their place.
#include <utility>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "array/kept_view.hpp"
#include "engine/device/placement.hpp"
#include "nxa/ops.hpp"
#include "ops/arguments.hpp"
#include "ops/state.hpp"
#include "ops/text.hpp"

namespace nxa {
namespace {

/// A flat source's whole sequence, whatever its layout.
class Positions : public FlatSource {
 public:
  explicit Positions(std::shared_ptr<FlatSource> source)
      : FlatSource(traits_for(*source)), source_(std::move(source)) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    source_->read_run(position, count, to);
  }
  [[nodiscard]] const std::byte* memory() const override { return source_->memory(); }
  void set_cache_bytes(std::int64_t bytes) override { source_->set_cache_bytes(bytes); }
  void finish() override { source_->finish(); }

 private:
  static SourceTraits traits_for(const FlatSource& source) {
    SourceTraits traits = source.traits();
    traits.layout = Layout(Dims{traits.layout.span().hi});
    return traits;
  }

  std::shared_ptr<FlatSource> source_;
};

NodePtr flattened(const NodePtr& node) {
  return graph::move(node, Reshape{{product(graph::shape_of(node))}});
}

NodePtr positions_of(const ops::Origin& origin) {
  if (origin.positions) return origin.positions;
  if (const auto* array = std::get_if<Array>(&origin.stored)) {
    const Layout sequence(Dims{origin.layout.span().hi});
    return graph::load(Array(array->dtype(), sequence, array->buffer()));
  }
  if (const auto* open = std::get_if<OpenSource>(&origin.stored)) {
    if (auto flat = std::dynamic_pointer_cast<FlatSource>((*open)())) {
      return graph::load(std::make_shared<Positions>(std::move(flat)));
    }
  }
  return flattened(graph::move(origin.node, Permute{memory_order(origin.layout.strides())}));
}

Device device_named(std::string_view id) {
  try {
    return Device(id);
  } catch (const Error& error) {
    ops::fail_in("device", "to: {}", error.what());
  }
}

bool is_aligned_for(const ops::Origin& origin, Dtype dtype) {
  const auto* array = std::get_if<Array>(&origin.stored);
  return array == nullptr || array->buffer().address() % alignment_of(dtype) == 0;
}

}  // namespace

NodePtr storage_of(const Expr& expr) {
  NodePtr node = positions_of(*ops::strong(expr).state().origin);
  const Dtype stored = graph::dtype_of(node);
  if (stored == expr.dtype()) return node;
  if (const std::int64_t parts = bits_of(expr.dtype()) / bits_of(stored); parts > 1) {
    const std::int64_t count = graph::shape_of(node)[0] / parts;
    node =
        graph::move(graph::move(node, Slice{{0}, {count * parts}, {1}}), Reshape{{count, parts}});
  }
  return flattened(graph::bitcast(node, expr.dtype()));
}

Expr bitcast(const Expr& a, Dtype dtype) {
  ops::refuse_text(a);
  Expr operand = ops::strong(a);
  if (dtype == a.dtype()) return operand;
  const std::optional<Layout> after = layout_after_bitcast(layout_of(a), a.dtype(), dtype);
  NodePtr node = graph::bitcast(node_of(operand), dtype);
  ops::AxisMap axes = ops::kept(all_axes(a.rank()));
  axes.resize(graph::shape_of(node).size());
  // Other bits mean nothing that the old ones did.
  const ops::Notes notes{ops::rearranged(ops::labels_of(a), axes)};
  if (after && (a.size() == 0 || is_aligned_for(*operand.state().origin, dtype))) {
    return ops::viewed(operand, std::move(node), *after, notes);
  }
  return ops::fresh(std::move(node),
                    fmt::format("the parts of each {} do not lie together and aligned", dtype),
                    notes);
}

Expr cast(const Expr& a, Dtype dtype, Overflow overflow) {
  const bool integers = kind_of(a.dtype()) == Kind::integer && kind_of(dtype) == Kind::integer;
  if (overflow == Overflow::wrap && !integers) {
    ops::fail_in("overflow",
                 "cast: overflow=wrap is for integer to integer, not {} to {}; use saturate or "
                 "error",
                 a.dtype(), dtype);
  }
  NodePtr node = node_of(a);
  if (dtype != a.dtype()) node = graph::cast(node, dtype, overflow, fmt::format("cast({})", dtype));
  const ops::Effect effect =
      overflow == Overflow::wrap ? ops::Effect::transforms : ops::Effect::casts;
  return ops::computed(
      "cast", std::move(node),
      {ops::labels_of(a), ops::elementwise_meaning({&a, 1}, effect, dtype, a.shape())});
}

Expr contiguous(const Expr& a) {
  if (layout_of(a).contiguous()) return ops::strong(a);
  return ops::fresh(node_of(a), fmt::format("strides {} are not C order", layout_of(a).strides()),
                    {ops::labels_of(a), ops::moved_meaning(a, ops::Effect::reorders, contiguous)});
}

Expr to(const Expr& a, std::string_view device) {
  const Device target = device_named(device);
  Expr operand = ops::strong(a);
  const NodePtr node = node_of(operand);
  if (node->device() == target) return operand;
  const KeptView kept = keep_view(layout_of(operand), a.dtype());
  const NodePtr positions =
      kept.span ? graph::move(storage_of(operand),
                              Slice{{kept.span->lo}, {kept.span->hi - kept.span->lo}, {1}})
                : flattened(graph::move(graph::move(node, kept.slice), kept.permute));
  return ops::whole(
      {.node = graph::to(node, target),
       .layout = kept.layout,
       .positions = graph::to(positions, target),
       .why_fresh =
           fmt::format("{} {}", kept.span ? "its span is copied to" : "its elements are packed for",
                       target.id())},
      a.state().notes);
}

}  // namespace nxa
