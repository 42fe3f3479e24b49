#include "pipeline/table.hpp"

namespace nxa::pipeline {

std::vector<Operation> algebra_rows() {
  return {
      {.name = "matmul",
       .syntax = "a @ b",
       .group = Group::algebra,
       .params = {operand("a"), operand("b")},
       .summary = "The matrix product over the last two axes.",
       .detail = "The other axes broadcast. A vector counts as a row on the left and as a column "
                 "on the right, and that axis is then removed. Integers wrap, and booleans alone "
                 "count as int64. 16-bit floats add up in float32 and round once.",
       .examples = {{"[[1, 2], [3, 4]] | x @ x", "[[ 7, 10],\n [15, 22]]"},
                    {"[1, 2, 3] | matmul([4, 5, 6])", "32"}},
       .build = [](const Arguments& args) { return matmul(args[0], args[1]); }},
  };
}

}  // namespace nxa::pipeline
