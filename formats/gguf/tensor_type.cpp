#include "formats/gguf/tensor_type.hpp"

#include <algorithm>

namespace nxa::gguf {
namespace {

constexpr TensorType tensor_types[] = {
    {0, "F32", 1, 4, Dtype::float32},
    {1, "F16", 1, 2, Dtype::float16},
    {2, "Q4_0", 32, 18, {}, Scheme::q4_0, 0, 1},
    {3, "Q4_1", 32, 20, {}, Scheme::q4_1, 0, 2},
    {6, "Q5_0", 32, 22, {}, Scheme::q5_0, 0, 1},
    {7, "Q5_1", 32, 24, {}, Scheme::q5_1, 0, 2},
    {8, "Q8_0", 32, 34, {}, Scheme::q8_0, 0, 1},
    {10, "Q2_K", 256, 84, {}, Scheme::q2_k, 80, 2},
    {11, "Q3_K", 256, 110, {}, Scheme::q3_k, 108, 1},
    {12, "Q4_K", 256, 144, {}, Scheme::q4_k, 0, 2},
    {13, "Q5_K", 256, 176, {}, Scheme::q5_k, 0, 2},
    {14, "Q6_K", 256, 210, {}, Scheme::q6_k, 208, 1},
    {15, "Q8_K", 256, 292},
    {16, "IQ2_XXS", 256, 66},
    {17, "IQ2_XS", 256, 74},
    {18, "IQ3_XXS", 256, 98},
    {19, "IQ1_S", 256, 50},
    {20, "IQ4_NL", 32, 18},
    {21, "IQ3_S", 256, 110},
    {22, "IQ2_S", 256, 82},
    {23, "IQ4_XS", 256, 136},
    {24, "I8", 1, 1, Dtype::int8},
    {25, "I16", 1, 2, Dtype::int16},
    {26, "I32", 1, 4, Dtype::int32},
    {27, "I64", 1, 8, Dtype::int64},
    {28, "F64", 1, 8, Dtype::float64},
    {29, "IQ1_M", 256, 56},
    {30, "BF16", 1, 2, Dtype::bfloat16},
    {34, "TQ1_0", 256, 54},
    {35, "TQ2_0", 256, 66},
    {39, "MXFP4", 32, 17, {}, Scheme::mxfp4},
    {40, "NVFP4", 64, 36},
    {41, "Q1_0", 128, 18},
    // Q8_1 (9) is left out: it is not meant for files, and has had blocks of two sizes.
};

}  // namespace

const TensorType* find_type(std::uint32_t code) {
  const TensorType* found = std::ranges::find(tensor_types, code, &TensorType::code);
  return found == std::end(tensor_types) ? nullptr : found;
}

}  // namespace nxa::gguf
