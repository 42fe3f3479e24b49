// Running a pipeline on the devices that are present, and comparing it with the host.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "array/dtype.hpp"
#include "device/driver.hpp"
#include "nxa/access.hpp"
#include "nxa/ops.hpp"
#include "nxa/pipeline.hpp"
#include "support/catch.hpp"

namespace nxa::test {

inline std::vector<Device> devices_present() {
  std::vector<Device> devices = Device::all();
  devices.erase(devices.begin());
  return devices;
}

inline Expr applied(const std::string& pipeline, const Expr& x, Device device) {
  return Pipeline(fmt::format("to({}) | {}", device.id(), pipeline)).apply(x);
}

/// The elements whose bits differ, unless both are NaN or they are within the tolerance.
inline std::int64_t mismatches(const Array& got, const Array& expected, double tolerance = 0) {
  REQUIRE(got.dtype() == expected.dtype());
  REQUIRE(got.shape() == expected.shape());
  Expr a = got;
  Expr b = expected;
  const auto count = [](const Expr& wrong) { return get<std::int64_t>(evaluate(sum(wrong)), {}); };
  if (kind_of(got.dtype()) == Kind::complex) {
    const auto parts = [&](const Expr& z) { return evaluate(bitcast(z, part_of(got.dtype()))); };
    return mismatches(parts(a), parts(b), tolerance);
  }
  if (kind_of(got.dtype()) != Kind::floating) return count(a != b);
  const Pipeline differ(
      "not (isnan(x) and isnan(y) or abs(x - y) < abs(y) * t or x == y and 1 / x == 1 / y)",
      {"y", "t"});
  return count(
      differ.apply(cast(a, Dtype::float64), {{"y", cast(b, Dtype::float64)}, {"t", tolerance}}));
}

/// Calls `check` with each device, while it shares out its work as a GPU does.
template <class Check>
void on_each_as_gpu(Check check) {
  for (const Device& device : devices_present()) {
    INFO("device: " << device.id());
    bool& is_gpu = const_cast<device::Properties&>(device.driver().properties()).gpu;
    const bool was_gpu = std::exchange(is_gpu, true);
    check(device);
    is_gpu = was_gpu;
  }
}

}  // namespace nxa::test
