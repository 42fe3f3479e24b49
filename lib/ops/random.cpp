// Counter-based random numbers: each element depends on its index alone, so any box can be made.
#include <numbers>

#include "nxa/ops.hpp"
#include "ops/arguments.hpp"
#include "ops/map.hpp"

namespace nxa {
namespace {

/// Threefry on pairs of words that are each held as one uint64, low word first.
Expr encrypted(const Expr& counter, const Expr& key) {
  return ops::Map("threefry", {counter, key}).apply(MapOp::threefry);
}

/// Weak pairs take `weak_dtype`.
Expr joined_pairs(std::string_view param, const Expr& pairs, Dtype weak_dtype) {
  const bool is_weak = ops::literal_of(pairs) != nullptr && kind_of(pairs.dtype()) == Kind::integer;
  const Dtype dtype = is_weak ? weak_dtype : pairs.dtype();
  if (dtype != Dtype::int32 && dtype != Dtype::uint32) {
    ops::fail_in(param, "threefry: the {} must be int32 or uint32, not {}; cast it first", param,
                 dtype);
  }
  if (pairs.rank() == 0 || pairs.shape().back() != 2) {
    ops::fail_in(param, "threefry: the {} has shape {}, but its last axis must have extent 2",
                 param, pairs.shape());
  }
  return bitcast(ops::Map("threefry", {pairs}).in(dtype).unchanged(), Dtype::uint64);
}

struct Words {
  Expr first;  ///< uint32, as is the second.
  Expr second;
};

Words random_words(std::string_view name, const Dims& shape, std::uint64_t seed, Dtype dtype) {
  if (dtype != Dtype::float32 && dtype != Dtype::float64) {
    ops::fail_in("dtype", "{}: the dtype must be float32 or float64, not {}; cast afterwards", name,
                 dtype);
  }
  const Expr index = cast(ops::computed(name, graph::iota(shape)), Dtype::uint64, Overflow::wrap);
  const Expr both = encrypted(index, seed);
  return {cast(both, Dtype::uint32, Overflow::wrap),
          cast(both >> 32, Dtype::uint32, Overflow::wrap)};
}

}  // namespace

Expr threefry(const Expr& counter, const Expr& key) {
  const auto dtype_or = [](const Expr& pairs, Dtype weak_dtype) {
    return ops::literal_of(pairs) != nullptr ? weak_dtype : pairs.dtype();
  };
  const Dtype dtype = dtype_or(counter, key.dtype() == Dtype::int32 ? Dtype::int32 : Dtype::uint32);
  const Expr counters = joined_pairs("counter", counter, dtype);
  const Expr keys = joined_pairs("key", key, dtype);
  (void)ops::common_shape("threefry", counter.shape(), key.shape());
  return ops::computed("threefry", node_of(bitcast(encrypted(counters, keys), dtype)));
}

Expr uniform(const Dims& shape, std::uint64_t seed, Dtype dtype) {
  const auto [first, second] = random_words("uniform", shape, seed, dtype);
  // Every step is exact.
  const Expr values = dtype == Dtype::float32
                          ? cast(first >> 8, dtype) * 0x1p-24
                          : cast(first, dtype) * 0x1p-32 + cast(second >> 11, dtype) * 0x1p-53;
  return ops::computed("uniform", node_of(values));
}

Expr normal(const Dims& shape, std::uint64_t seed, Dtype dtype) {
  const auto [first, second] = random_words("normal", shape, seed, dtype);
  const Expr radius = sqrt(log((cast(first, Dtype::float64) + 1) * 0x1p-32) * -2);
  const Expr turn = cast(second, Dtype::float64) * (2 * std::numbers::pi * 0x1p-32);
  return ops::computed("normal", node_of(cast(radius * cos(turn), dtype)));
}

}  // namespace nxa
