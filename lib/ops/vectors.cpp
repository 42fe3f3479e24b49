// Whole arrays to and from C++ values, through the engine.
#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "engine/execute.hpp"
#include "kernels/door.hpp"
#include "nxa/access.hpp"

namespace nxa::detail {
namespace {

void convert(std::string_view operation, const Array& from, const Array& to) {
  const Door door(operation, {&from, 1});
  if (kind_of(to.dtype()) < kind_of(from.dtype())) {
    door.refuse(Refusal::wrong_dtype,
                fmt::format("{} becomes {} only by a cast", from.dtype(), to.dtype()));
  }
  execute(graph::cast(graph::load(from), to.dtype(), Overflow::error, std::string(operation)), to,
          {});
}

}  // namespace

void read_values(const Array& array, Dtype type, void* values) {
  const std::span bytes(static_cast<std::byte*>(values), array.size() * width_of(type));
  convert("to_vector", array, array_over(Buffer::wrap(bytes), type, array.shape()));
}

Array array_of_values(const Array& values, Dtype dtype) {
  Array array(dtype, values.shape());
  convert("from_vector", values, array);
  return array;
}

}  // namespace nxa::detail
