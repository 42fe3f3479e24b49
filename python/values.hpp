// Arrays, text and attributes on their way between nxa and Python.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string>
#include <string_view>

#include "nxa/attribute.hpp"

namespace nxa::python {

/// Anything with the buffer protocol or DLPack.
using Foreign = nanobind::ndarray<nanobind::ro, nanobind::device::cpu>;

/// Bytes that are no UTF-8 become surrogates, as in Python's file names.
[[nodiscard]] nanobind::str text_of(std::string_view bytes);

/// Over the same memory. `dtype` names its elements, unless it is "".
[[nodiscard]] Array array_over(const Foreign& foreign, const std::string& dtype);

/// The dtype's name, the shape, and the bytes of a C-contiguous array, which they keep alive.
[[nodiscard]] nanobind::tuple parts_of(const Array& array);

/// Numbers come as such parts, and JSON as bytes.
[[nodiscard]] nanobind::dict dict_of(const Attributes& attributes);

}  // namespace nxa::python
