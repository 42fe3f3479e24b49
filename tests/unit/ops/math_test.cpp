// The rules and refusals of `@` and the random numbers. tests/interop compares their values.
#include "support/catch.hpp"
#include "support/expr.hpp"

namespace nxa::test {
namespace {

TEST_CASE("matrix products") {
  check_results({
      {"[[1, 2], [3, 4]] @ [1, 0.5]", "float64 [2.0, 5.0]"},
      {"[true, true, false] | x @ x", "int64 2"},
      {"ones(3, dtype=bit) | x @ x", "int64 3"},
      {"full(3, value=2, dtype=int4) | x @ x", "int4 -4"},
      {"ones(2, dtype=int8) @ [100, 100]", "int8 -56"},
      {"ones(2, dtype=int8) @ ones(2, dtype=uint8)", "int16 2"},
      {"ones(2, dtype=e4m3) | x @ x", "float32 2.0"},
      {"ones(2) @ [1j, 2]", "complex64 2.0+1.0j"},
      {"[inf, 1] @ [[0, 1], [1, 1]]", "float64 [nan, inf]"},
      {"zeros(2, 0, dtype=f16) @ zeros(0, dtype=f16)", "float16 [0.0, 0.0]"},
      {"ones(2 ** 25 + 4) | x @ x", "float32 33554436.0"},
  });
  check_errors({
      {"ones(2) @ 3", "each needs an axis"},
      {"ones(2, 3) | x @ x", "the first has 3 columns, and the second 2 rows"},
      {"ones(2, 1, 1) @ ones(3, 1, 1)", "shapes [2] and [3] do not broadcast"},
      {"ones(1, dtype=int8) @ [200]", "200 does not fit int8"},
      {"ones(2 ** 40, 1) | x @ transpose", "2^53"},
  });
}

TEST_CASE("random numbers") {
  check_results({
      {"threefry([0x243f6a88, 0x85a308d3], [0x13198a2e, 0x03707344]) == [0xc4923a9c, 0x483df7a0]",
       "bool [true, true]"},
      {"full(2, value=-1, dtype=int32) | threefry(x, x)", "int32 [481924860, -1157616665]"},
      {"uniform([]) * 2 ** 24 == 0x6b2001", "bool true"},
      {"normal(0, 3, dtype=f64)", "float64 []"},
  });
  check_errors({
      {"zeros(2) | threefry([0, 0])", "the counter must be int32 or uint32, not float32"},
      {"zeros(2, dtype=u32) | threefry([0, 0, 0])", "the key has shape [3]"},
      {"zeros(2, dtype=u32) | threefry([0, -1])", "-1 does not fit uint32"},
      {"zeros(3, 2, dtype=u32) | threefry(x[:2])", "shapes [3, 2] and [2, 2] do not broadcast"},
      {"uniform(2, dtype=f16)", "float32 or float64, not float16"},
      {"uniform(2, seed=-1)", "from 0 to 2 ** 64 - 1"},
      {"normal(2, seed=0.5)", "must be an integer"},
      {"normal(-2)", "negative extent"},
  });
}

}  // namespace
}  // namespace nxa::test
