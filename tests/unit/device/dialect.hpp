#pragma once

namespace nxa::test {

/// Uses each word of the kernel dialect: reverses and negates groups of 4 floats. Given 1 + 2^-12,
/// it gives zeros instead if a multiply and an add are contracted.
inline constexpr const char* dialect_source = R"(
FUNCTION float negated(float value) { return as_float(as_uint(value) ^ 0x80000000u); }

KERNEL void tour(POINTER(values), float near_one) {
  SHARED float tile[4];
  struct ALIGNED(8) Padded { u8 byte; };
  GLOBAL float* group = AT(float, values) + 4 * GROUP;
  tile[THREAD] = group[THREAD];
  BARRIER();
  const float residue = near_one * near_one - 1.00048828125f;
  const bool sized = sizeof(i8) + sizeof(u16) + sizeof(i32) + sizeof(u64) + sizeof(Bytes16) == 31 &&
                     sizeof(struct Padded) == 8;
  group[THREAD] = residue == 0 && sized && (i8)-1 < 0 ? negated(tile[3 - THREAD]) : 0;
}
)";

}  // namespace nxa::test
