#include "ops/arguments.hpp"
#include "ops/state.hpp"
#include "pipeline/table.hpp"

namespace nxa::pipeline {
namespace {

std::uint64_t seed_of(const Arguments& args) {
  const Expr given = args.get<Expr>("seed");
  const auto* seed = std::get_if<ops::Integer>(ops::literal_of(given)->numbers.data());
  if (seed == nullptr || !ops::range_of(Dtype::uint64).holds(*seed)) {
    ops::fail_in("seed", "the seed must be an integer from 0 to 2 ** 64 - 1");
  }
  return std::uint64_t(*seed);
}

template <Expr (*Function)(const Dims&, std::uint64_t, Dtype)>
Expr drawn(const Arguments& args) {
  return Function(args.get<Dims>("shape"), seed_of(args), args.get<Dtype>("dtype"));
}

}  // namespace

std::vector<Operation> random_rows() {
  constexpr Param seed = option("seed", ParamType::number, "0", "an integer from 0 to 2 ** 64 - 1");
  const std::vector<Param> params{
      main_param("shape", ParamType::integers, "the extents"), seed,
      option("dtype", ParamType::dtype, "float32", "float32 or float64")};
  return {
      {.name = "uniform",
       .group = Group::random,
       .params = params,
       .summary = "Random numbers from 0 up to, but without, 1.",
       .detail = "An element depends only on the seed and its index in C order. With (w0, w1) the "
                 "threefry of that index under the seed, each split low word first, it is (w0 >> "
                 "8) / 2 ** 24, or in float64 ((w0 << 32) + w1 >> 11) / 2 ** 53.",
       .examples = {{"uniform(4, seed=7) * 10 | floor", "[9.0, 6.0, 0.0, 1.0]"}},
       .build = drawn<uniform>},
      {.name = "normal",
       .group = Group::random,
       .params = params,
       .summary = "Random numbers from the standard normal distribution.",
       .detail = "With (w0, w1) as for uniform, an element is sqrt(-2 * log((w0 + 1) / 2 ** 32)) * "
                 "cos(2 * pi * w1 / 2 ** 32), computed in float64.",
       .examples = {{"normal(100000) | std | round(x * 10)", "10.0"}},
       .build = drawn<normal>},
      {.name = "permutation",
       .group = Group::random,
       .params = {main_param("n", ParamType::integer, "how many"), seed},
       .summary = "The integers below n, in a random order.",
       .detail =
           "It is argsort of uniform(n, seed=seed, dtype=f64). x[permutation(n)] shuffles n rows.",
       .examples = {{"permutation(4, seed=7)", "[2, 3, 1, 0]"}},
       .build =
           [](const Arguments& args) {
             return permutation(args.get<std::int64_t>("n"), seed_of(args));
           }},
      {.name = "threefry",
       .group = Group::random,
       .params = {operand("counter", "int32 or uint32 pairs along the last axis"),
                  operand("key", "likewise")},
       .summary = "The random bits of Threefry-2x32 with 20 rounds.",
       .detail = "Counter and key broadcast, and the result has the counter's dtype.",
       .examples = {{"zeros(2, dtype=uint32) | threefry([0, 0])", "[1797259609, 2579123966]"}},
       .build = [](const Arguments& args) { return threefry(args[0], args[1]); }},
  };
}

}  // namespace nxa::pipeline
