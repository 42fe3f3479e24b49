#include "group/scaling.hpp"

#include "base/fail.hpp"
#include "nxa/ops.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

constexpr std::int64_t usual_block = 128;

/// Repeats each element `count` times along `axis`, which then is cut to `extent`.
Expr repeated(const Expr& factors, int axis, std::int64_t count, std::int64_t extent) {
  Dims split = factors.shape();
  split.insert(axis + 1, count);
  Dims whole = factors.shape();
  whole[axis] *= count;
  Slice slice{Dims::filled(whole.size(), 0), whole, Dims::filled(whole.size(), 1)};
  slice.count[axis] = extent;
  return ops::moved(reshape(broadcast(unsqueeze(factors, {axis + 1}), split), whole), slice);
}

/// The factors, so that they broadcast to the weights' `shape`.
std::optional<Expr> spread(const ops::Scale& scale, const Dims& shape) {
  Expr factors = cast(bare(scale.factors), Dtype::float32);
  if (factors.size() == 1) return reshape(factors, {});
  const int rank = shape.size();
  if (rank < 2) return std::nullopt;

  Dims rows = shape;
  rows.pop_back();
  if (factors.shape() == rows) return unsqueeze(factors, {rank - 1});
  rows.push_back(1);
  if (factors.shape() == rows) return factors;

  const Dims block = scale.block.size() == 2 ? scale.block : Dims{usual_block, usual_block};
  Dims blocks = shape;
  for (int k = 0; k < 2; ++k)
    blocks[rank - 2 + k] = (shape[rank - 2 + k] + block[k] - 1) / block[k];
  if (factors.shape() != blocks) return std::nullopt;
  const Expr wide = repeated(factors, rank - 1, block[1], shape[rank - 1]);
  return repeated(wide, rank - 2, block[0], shape[rank - 2]);
}

}  // namespace

bool may_be_scaled(Dtype dtype) { return kind_of(dtype) == Kind::floating && bits_of(dtype) <= 8; }

Expr decode(const Expr& weights, const ops::Scale& scale) {
  const bool are_floats = kind_of(scale.factors.dtype()) == Kind::floating;
  const std::optional<Expr> factors = are_floats ? spread(scale, weights.shape()) : std::nullopt;
  if (!factors) {
    fail("its scales, {} {}, are not one float for all of {}, for each row, or for each block",
         scale.factors.dtype(), scale.factors.shape(), weights.shape());
  }
  return cast(bare(weights), Dtype::float32) * *factors;
}

Variable decoded_by_scales(const Variable& stored, const std::string& name,
                           const FindVariable& find) {
  if (!may_be_scaled(stored.values().dtype()) || name.empty()) return stored;
  std::shared_ptr<const ops::Scale> scale;
  for (const std::string_view suffix : scale_suffixes) {
    const std::optional<Variable> factors = find(name + std::string(suffix));
    if (!factors) continue;
    if (scale) fail("it has two arrays of scales");
    scale = std::make_shared<const ops::Scale>(
        ops::Scale{*factors, suffix, ops::implied_of(stored).scale_block});
  }
  if (!scale) return stored;

  const Expr values = ops::with_notes(decode(stored, *scale), stored.values().state().notes);
  return ops::with_meaning(values, [&](ops::Meaning& meaning) {
    meaning.packed = {std::make_shared<const Packing>(Packing{stored.values().dtype()}),
                      bare(stored), scale};
  });
}

bool needs_config(const ops::Scale& scale, const Dims& weights) {
  const bool is_for_rows =
      weights.size() < 2 || scale.factors.size() * weights.back() == product(weights);
  const bool are_rows =
      is_for_rows && (scale.factors.rank() < weights.size() || scale.factors.shape().back() == 1);
  return scale.block.size() == 2 && scale.block != Dims{usual_block, usual_block} &&
         scale.factors.size() > 1 && !are_rows;
}

const ops::Scale* scale_of(const Variable& variable) {
  return variable.packing() != nullptr ? ops::meaning_of(variable)->packed->scale.get() : nullptr;
}

}  // namespace nxa
