// Measures each device against its own limits, and so runs only when it is named, as tests/gpu.sh
// does. The arrays are as large as a GPU's jobs are, and every result is held to the host's.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>

#include "device/against_host.hpp"
#include "nxa/transfer.hpp"

namespace nxa {
namespace {

using Work = std::function<void()>;

/// Work of which the bytes per second are the most that other work can reach.
struct Limit {
  std::int64_t bytes;
  Work work;
};

double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Prints the medians of runs that take turns with the limit's.
void race(Device device, std::string_view name, std::int64_t bytes, const Work& work,
          const Limit& limit) {
  constexpr int rounds = 5;
  std::vector<double> own;
  std::vector<double> most;
  const std::int64_t launched_before = device.driver().traffic().launches;
  work();
  const std::int64_t launches = device.driver().traffic().launches - launched_before;
  for (int round = 0; round < rounds; ++round) {
    most.push_back(double(limit.bytes) / seconds_for(limit.work) / 1e9);
    own.push_back(double(bytes) / seconds_for(work) / 1e9);
  }
  std::ranges::sort(own);
  std::ranges::sort(most);
  fmt::print("  {:<58}{:7.1f} of {:6.1f} GB/s {:4.0f}% {:5} launches\n", name, own[rounds / 2],
             most[rounds / 2], 100 * own[rounds / 2] / most[rounds / 2], launches);
  std::fflush(stdout);
}

std::int64_t bytes_of(const Array& array) { return packed_bytes(array.dtype(), array.size()); }

Array random_floats(Device device) {
  const std::int64_t bytes = device.driver().properties().gpu ? device.memory() / 16 : 256 << 20;
  const std::int64_t rows = std::min<std::int64_t>(bytes / 4 / 32768, 32768);
  return evaluate(Pipeline(fmt::format("uniform({}, 32768) | cast(f32) | x - 0.5", rows)).apply());
}

TEST_CASE("copies against the bus", "[.speed][bus]") {
  for (const Device& device : test::devices_present()) {
    fmt::print("{}: {}\n", device.id(), device.name());
    const Array here = random_floats(device);
    const Array there(here.dtype(), here.shape(), device);
    const Array back(here.dtype(), here.shape());
    const std::int64_t bytes = bytes_of(here);

    constexpr std::int64_t plain = 256 << 20;
    const auto pinned = device.driver().allocate_pinned(plain);
    const auto far = device.driver().allocate(plain);
    REQUIRE(pinned);
    device::Queue& queue = device.driver().common_queue();
    const Limit up{plain, [&] {
                     queue.upload(pinned.get(), {far.get()}, plain);
                     queue.wait();
                   }};
    const Limit down{plain, [&] {
                       queue.download({far.get()}, pinned.get(), plain);
                       queue.wait();
                     }};
    race(device, "transfer to the device", bytes, [&] { transfer(here, there); }, up);
    race(device, "transfer from the device", bytes, [&] { transfer(there, back); }, down);
    CHECK(test::mismatches(back, here) == 0);
    const Expr largest = test::applied("max", here, device);
    race(device, "to(DEVICE) | max", bytes, [&] { (void)evaluate(largest); }, up);
    CHECK(test::mismatches(evaluate(largest), evaluate(max(here))) == 0);
    race(
        device, "to(DEVICE) | -x, each way", bytes, [&] { evaluate(-to(here, device.id()), back); },
        up);
    CHECK(test::mismatches(back, evaluate(-Expr(here))) == 0);
  }
}

TEST_CASE("kernels against a copy within the device", "[.speed][kernels]") {
  struct Job {
    const char* input;
    const char* pipeline;
    double tolerance = 0;
  };
  const Job jobs[] = {{"x", "sqrt(x * x + 1)"},
                      {"x", "x - x[0]"},
                      {"x[1:, 3:]", "x - x[0]"},
                      {"x", "cast(bf16)"},
                      {"x", "cast(e4m3, overflow=saturate)"},
                      {"x", "transpose"},
                      {"x[1:, 3:]", "transpose"},
                      {"x", "transpose | x + 1"},
                      {"x", "take(flip(arange(32768)), axis=1)"},
                      {"x", "sum", 1e-6},
                      {"x", "sum(0)", 1e-6},
                      {"x", "sum(1)", 1e-6},
                      {"x[1:, 3:]", "sum(1)", 1e-6},
                      {"x", "max"},
                      {"x", "argmax(1)"},
                      {"x", "std", 1e-6},
                      {"abs(x)", "cumsum(1)", 1e-6},
                      {"1 + x / 1000", "cumprod", 1e-6},
                      {"cast(f16)", "x * x + 1"},
                      {"cast(f16)", "transpose"},
                      {"cast(f16)", "sum", 1e-3},
                      {"bitcast(uint8) | flatten", "x + 1"}};
  for (const Device& device : test::devices_present()) {
    fmt::print("{}: {}\n", device.id(), device.name());
    const Array floats = random_floats(device);
    const Array source = to_device(floats, device);
    const Array target = copy(source);
    const Limit copying{2 * bytes_of(source), [&] {
                          transfer(source, target);
                          device.driver().common_queue().wait();
                        }};
    for (const auto& [input, pipeline, tolerance] : jobs) {
      const Array here =
          std::string_view(input) == "x" ? floats : evaluate(Pipeline(input).apply(floats));
      const Expr expr = Pipeline(pipeline).apply(to_device(here, device));
      const Array result(expr.dtype(), expr.shape(), device);
      const std::string name = fmt::format("{} {}: {}", here.dtype(), here.shape(), pipeline);
      race(
          device, name, bytes_of(here) + bytes_of(result), [&] { evaluate(expr, result); },
          copying);
      INFO(name);
      CHECK(test::mismatches(to_device(result, Device()), evaluate(Pipeline(pipeline).apply(here)),
                             tolerance) == 0);
    }
  }
}

}  // namespace
}  // namespace nxa
