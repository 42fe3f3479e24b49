#include "python/values.hpp"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>
#include <vector>

#include "nxa/error.hpp"

namespace nxa::python {
namespace {

namespace nb = nanobind;

Dtype dtype_of(nb::dlpack::dtype type) {
  // By DLPack's codes.
  static const std::map<int, std::string> families{
      {0, "int"}, {1, "uint"}, {2, "float"}, {4, "bfloat"}, {5, "complex"}};
  static const std::map<int, Dtype> bytes{
      {6, Dtype::boolean}, {10, Dtype::float8_e4m3fn}, {12, Dtype::float8_e5m2}};
  if (type.lanes == 1 && type.bits == 8 && bytes.contains(type.code)) return bytes.at(type.code);
  if (type.lanes != 1 || type.bits < 8 || !families.contains(type.code)) {
    throw Error("nxa has no dtype for DLPack's code " + std::to_string(type.code));
  }
  return parse_dtype(families.at(type.code) + std::to_string(type.bits));
}

}  // namespace

nb::str text_of(std::string_view bytes) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

Array array_over(const Foreign& foreign, const std::string& dtype) {
  const Dtype type = dtype.empty() ? dtype_of(foreign.dtype()) : parse_dtype(dtype);
  if (foreign.ndim() > max_rank)
    throw Error("an array has at most " + std::to_string(max_rank) + " axes");
  const Dims shape(foreign.shape_ptr(), foreign.shape_ptr() + foreign.ndim());
  if (foreign.size() == 0) return {type, shape};
  const Dims strides(foreign.stride_ptr(), foreign.stride_ptr() + foreign.ndim());
  std::int64_t before = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    before -= std::min<std::int64_t>(strides[axis], 0) * (shape[axis] - 1);
  }
  const Layout layout(shape, strides, before);
  const auto width = std::int64_t(foreign.itemsize());
  const auto* first = static_cast<const std::byte*>(foreign.data()) - before * width;
  return {type, layout, Buffer::wrap(std::span(first, layout.span().hi * width))};
}

nb::tuple parts_of(const Array& array) {
  const auto* owner = new Buffer(array.buffer());
  const nb::capsule keeper(owner,
                           [](void* buffer) noexcept { delete static_cast<Buffer*>(buffer); });
  const Claim claim(*owner);
  const std::size_t size = (array.size() * bits_of(array.dtype()) + 7) / 8;
  auto* data = const_cast<std::byte*>(claim.bytes().data());
  if (size > 0) data += array.layout().offset() * bits_of(array.dtype()) / 8;
  return nb::make_tuple(text_of(name_of(array.dtype())),
                        std::vector(array.shape().begin(), array.shape().end()),
                        nb::ndarray<nb::numpy, std::uint8_t>(data, {size}, keeper));
}

nb::dict dict_of(const Attributes& attributes) {
  nb::dict all;
  for (const auto& [name, value] : unshelved(attributes)) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      all[text_of(name)] = text_of(*text);
    } else if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
      nb::list list;
      for (const std::string& each : *texts) list.append(text_of(each));
      all[text_of(name)] = list;
    } else if (const auto* json = std::get_if<JsonText>(&value)) {
      all[text_of(name)] = nb::bytes(json->text.data(), json->text.size());
    } else {
      all[text_of(name)] = parts_of(std::get<Array>(value));
    }
  }
  return all;
}

}  // namespace nxa::python
