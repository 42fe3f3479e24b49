// Expressions on every device present, against the host, which other tests hold to references.
#include <cmath>
#include <complex>
#include <utility>
#include <vector>

#include "device/against_host.hpp"
#include "device/blas.hpp"
#include "device/cases.hpp"
#include "device/pretend.hpp"
#include "nxa/access.hpp"
#include "nxa/transfer.hpp"
#include "nxa/variable.hpp"
#include "support/catch.hpp"
#include "support/expr.hpp"

namespace nxa {
namespace {

using test::applied;
using test::devices_present;
using test::mismatches;
using test::plan_of;

struct Counts {
  std::int64_t uploads, downloads, bytes, launches;
};

template <class Work>
Counts traffic_of(Device device, Work work) {
  const device::Traffic& now = device.driver().traffic();
  const Counts old{now.uploads, now.downloads, now.bytes_crossed, now.launches};
  work();
  return {now.uploads - old.uploads, now.downloads - old.downloads, now.bytes_crossed - old.bytes,
          now.launches - old.launches};
}

TEST_CASE("each kind of kernel runs on the device, and agrees with the host", "[device]") {
  for (const test::KernelCase& one : test::kernel_cases) {
    const Array expected = evaluate(one.on(Device()));
    for (const Device& device : devices_present()) {
      INFO(device.id() << ": " << one.pipeline);
      const Expr expr = one.on(device);
      CHECK(node_of(expr)->site() == device);
      for (const Options& options : {Options{}, Options{.threads = 3, .block_elements = 200}}) {
        CHECK(plan_of(expr, options).declined.empty());
        const Counts counts = traffic_of(device, [&] {
          CHECK(mismatches(evaluate(expr, options), expected, one.tolerance) == 0);
        });
        CHECK(counts.launches > 0);
      }
    }
  }
}

TEST_CASE("work that is shared out as for a GPU gives the same results", "[device]") {
  test::on_each_as_gpu([](Device device) {
    for (const test::KernelCase& one : test::kernel_cases) {
      INFO(one.pipeline);
      CHECK(mismatches(evaluate(one.on(device)), evaluate(one.on(Device())), one.tolerance) == 0);
    }
  });
}

TEST_CASE("packed values are decoded on their device", "[device]") {
  const Array x = evaluate(Pipeline("arange(999) / 7 | where(x % 5 == 0, nan, x)").apply());
  const Array expected = evaluate(packed(Variable(x), Dtype::int16).values());
  for (const Device& device : devices_present()) {
    const Expr decoded = packed(Variable(applied("x", x, device)), Dtype::int16).values();
    CHECK(node_of(decoded)->site() == device);
    CHECK(mismatches(evaluate(decoded), expected) == 0);
  }
}

TEST_CASE("packs and tiles end where rows do, however those are aligned", "[device]") {
  test::on_each_as_gpu([](Device device) {
    for (int seed = 0; seed < 40; ++seed) {
      test::Random random(seed);
      const Dtype dtype = std::array{Dtype::uint8, Dtype::int32, Dtype::int64}[seed % 3];
      const Dims shape{random.integer(1, 3), random.integer(3, 140), random.integer(3, 140)};
      const Array x = test::random_bits(random, dtype, shape);
      const std::string view = fmt::format("x[:, ::{}, {}:]", random.one_in(3) ? -1 : 1, seed % 2);
      for (const char* stages : {"x * x + x[:, :1]", "permute(2, 0, 1)", "sum(2)", "sum(0, 1)",
                                 "cumsum(1)", "cumsum(2)", "take([2, 0, 1, 1], axis=1)"}) {
        CAPTURE(seed, dtype, shape, view, stages);
        const Pipeline pipeline(view + " | " + stages);
        CHECK(mismatches(evaluate(pipeline.apply(to_device(x, device))),
                         evaluate(pipeline.apply(x))) == 0);
      }
    }
  });
}

TEST_CASE("a running product that threads share leaves its range as the host's does", "[device]") {
  // Powers of two, so that no order rounds. Short of 2^-1074, the host's product loses no bit.
  const std::vector<std::vector<double>> events{
      {},
      {0x1p900, 0x1p900, 0x1p-900, 0x1p-900, 0x1p-900, 0x1p-900, 0x1p-900},
      {0x1p-900, 0x1p-900, 0x1p900, 0x1p900, 0x1p900, 0x1p900, 0x1p900},
      {0x1p-900, 0x1p900, 0x1p900, 0x1p-900},
      {0x1p1000, 0x1p23, 0x1p-1000},
      {0x1p1000, 0x1p24, 0x1p-1000},
      {0x1p900, 0x1p900, 0},
      {0, 0x1p900, 0x1p900},
      {0x1p-900, 0x1p-900, HUGE_VAL},
      {HUGE_VAL, 0x1p-900, 0x1p-900},
      {std::nan("")}};
  test::on_each_as_gpu([&](Device device) {
    test::Random random(6);
    for (const std::vector<double>& event : events) {
      for (const std::int64_t apart : {1, 20, 3000}) {
        std::vector<double> values(50'000);
        for (double& value : values) value = random.one_in(2) ? 1 : -1;
        const std::int64_t first = random.integer(0, 20'000);
        for (std::size_t i = 0; i < event.size(); ++i) values[first + i * apart] = event[i];
        CAPTURE(event, apart, first);
        const Array x = from_vector(values, {std::ssize(values)});
        CHECK(mismatches(evaluate(applied("cumprod", x, device)),
                         evaluate(applied("cumprod", x, Device()))) == 0);
      }
    }
  });
}

TEST_CASE("long copies cross in pieces, on several threads", "[device]") {
  const Array x = evaluate(Pipeline("arange(5_300_001, dtype=int32)").apply());
  test::on_each_as_gpu([&](Device device) {
    CHECK(mismatches(to_device(to_device(x, device), Device()), x) == 0);
    for (const int threads : {1, 5, 40}) {
      const Expr expr = applied("x + 1", x, device);
      CHECK(mismatches(evaluate(expr, {.threads = threads}), evaluate(Expr(x) + 1)) == 0);
    }
  });
}

TEST_CASE("a scatter of many indices takes few launches", "[device]") {
  const Expr indices = evaluate(Pipeline("arange(200000) * 7919 % 1000").apply());
  const Pipeline counting("scatter(i, 1, mode=add)", {"i"});
  const Array zeros(Dtype::int32, {1000});
  for (const Device& device : devices_present()) {
    const Counts counts = traffic_of(device, [&] {
      const Array counted = evaluate(counting.apply(to(zeros, device.id()), {{"i", indices}}));
      CHECK(to_vector<std::int32_t>(counted) == std::vector<std::int32_t>(1000, 200));
    });
    CHECK(counts.launches <= 2);
  }
}

/// Every code of a narrow dtype. Of a wide one, any bits, and values at and beside the ties and
/// limits of the others.
Array cast_samples(test::Random& random, Dtype dtype) {
  const auto made = [](const char* text) { return Pipeline(text).apply(); };
  const Expr codes = made("arange(65536, dtype=uint16)");
  if (bits_of(dtype) <= 16) {
    const Expr bytes = made("arange(256, dtype=uint8)");
    return evaluate(flatten(bitcast(bits_of(dtype) == 16 ? codes : bytes, dtype)));
  }
  const Expr edges = made(
      "2.0 ** arange(-152, 131) | unsqueeze(1) | x * [1, 1.25, 1.75, 1.8125, 1 + 2 ** -8, "
      "1 + 2 ** -11, 1 + 2 ** -24, 2 - 2 ** -11, 2 - 2 ** -24] | "
      "[x, x * (1 + 2 ** -52), x * (1 - 2 ** -53), x - 1] | "
      "cat(flatten(x), [0, inf, nan]) | [x, -x] | flatten");
  return evaluate(
      cat({cast(edges, dtype, Overflow::warn), test::random_bits(random, dtype, {2000})}));
}

TEST_CASE("all 441 casts give the host's values and its warnings", "[device]") {
  test::Random random(2);
  for (const Dtype from : all_dtypes) {
    const Array samples = cast_samples(random, from);
    for (const Dtype to : all_dtypes) {
      const bool integers = kind_of(from) == Kind::integer && kind_of(to) == Kind::integer;
      for (const Overflow overflow :
           {Overflow::warn, integers ? Overflow::wrap : Overflow::saturate}) {
        std::string warning;
        const Options options{.on_warning = [&](const std::string& text) { warning = text; }};
        const Array expected = evaluate(cast(samples, to, overflow), options);
        const std::string expected_warning = warning;
        for (const Device& device : devices_present()) {
          CAPTURE(device.id(), from, to, overflow);
          warning.clear();
          const Expr expr = cast(nxa::to(samples, device.id()), to, overflow);
          CHECK(node_of(expr)->site() == device);
          CHECK(mismatches(evaluate(expr, options), expected) == 0);
          CHECK(warning == expected_warning);
        }
      }
    }
  }
}

TEST_CASE("range is lost just where the host loses it", "[device]") {
  for (const Device& device : devices_present()) {
    for (const char* dtype : {"e4m3", "f16", "e2m1", "int8", "uint4", "int64", "uint64"}) {
      for (const double value : {-129.0, -128.9, -1.0, -0.9, 6.9, 7.0, 15.9, 127.9, 128.0, 464.0,
                                 464.1, 65519.0, 65520.0, 0x1p63, -0x1p63, 0x1p64, HUGE_VAL}) {
        CAPTURE(device.id(), dtype, value);
        const std::string pipeline = fmt::format("cast({}, overflow=warn)", dtype);
        CHECK(test::described(applied(pipeline, value, device)) ==
              test::described(applied(pipeline, value, Device())));
      }
    }
  }
}

TEST_CASE("failures that depend on values are the host's", "[device]") {
  const Array x = from_vector<std::int32_t>({1, -3, 300}, {3});
  for (const Device& device : devices_present()) {
    CHECK_ERROR(evaluate(applied("2 ** x", x, device)), "negative power -3");
    CHECK_ERROR(evaluate(applied("cast(int8, overflow=error)", x, device)), "does not fit int8");
    CHECK_ERROR(evaluate(applied("take(x)", x, device)), "300");
  }
}

TEST_CASE("a view crosses in one copy, and stays on the device between stages", "[device]") {
  test::Random random(3);
  const Array x = test::random_bits(random, Dtype::int32, {60, 70});
  const std::pair<const char*, std::int64_t> elements_crossing[] = {
      {"transpose", 4200 + 4200},
      {"x[::2, ::7]", 300 + 300},
      {"x[3] | broadcast(50, 70)", 70 + 70},
      {"window(3) | max(-1)", 4200 + 60 * 68},
      {"x * x + 1 | transpose | x - max(1, keepdims=true) | max", 4200 + 1}};
  for (const Device& device : devices_present()) {
    for (const auto& [pipeline, elements] : elements_crossing) {
      CAPTURE(device.id(), pipeline);
      const Expr expr = applied(pipeline, x, device);
      const Counts counts = traffic_of(device, [&] {
        CHECK(mismatches(evaluate(expr), evaluate(applied(pipeline, x, Device()))) == 0);
      });
      CHECK(counts.uploads == 1);
      CHECK(counts.downloads == 1);
      CHECK(counts.bytes == 4 * elements);
      CHECK(plan_of(expr).copies == 2);
      CHECK(plan_of(expr).bytes_crossed == counts.bytes);
    }
  }
}

TEST_CASE("arrays on a device are read and written where they lie", "[device]") {
  test::Random random(4);
  const Array x = test::random_bits(random, Dtype::int32, {60, 70});
  const Array nibbles = *test::random_bits(random, Dtype::int4, {99}).view(Slice{{97}, {40}, {-1}});
  for (const Device& device : devices_present()) {
    const Array there = to_device(*x.view(Permute{{1, 0}}), device);
    const Array result(Dtype::int32, {70, 60}, device);
    const Counts counts = traffic_of(device, [&] { evaluate(Expr(there) * there + 1, result); });
    CHECK(counts.bytes == 0);
    CHECK(counts.launches == 1);
    CHECK(mismatches(to_device(result, Device()), evaluate(transpose(Expr(x) * x + 1))) == 0);
    CHECK(mismatches(evaluate(to_device(nibbles, device)), nibbles) == 0);
    for (const Device& other : devices_present()) {
      CHECK(mismatches(evaluate(to(there, other.id())), evaluate(transpose(x))) == 0);
    }
  }
}

TEST_CASE("a long chain is cut into kernels, and constants are not part of them", "[device]") {
  test::PretendDriver driver(test::PretendDriver::capable());
  int kernels = 0;
  driver.on_source = [&](const std::string&) { ++kernels; };
  for (const std::int64_t n : {5, 600}) {
    (void)evaluate(test::moved_to(Array(Dtype::float32, {n, n}), Device(driver)) * n + 1);
  }
  CHECK(kernels == 1);
  for (const Device& device : devices_present()) {
    Expr total = to(from_vector<std::int64_t>({0, 1}, {2}), device.id());
    for (std::int64_t i = 1; i <= 100; ++i) total = total + i;
    CHECK(test::values_of(total) == "[5050, 5051]");
  }
}

TEST_CASE("a product reaches BLAS as the same elements, or not at all", "[device]") {
  test::Random random(5);
  int taken = 0;
  for (int round = 0; round < 500; ++round) {
    const auto matrix = [&](std::int64_t rows, std::int64_t columns) -> ConstBlock {
      const std::int64_t other = random.integer(-1, 6);
      return {nullptr,
              Dtype::float32,
              {rows, columns},
              random.one_in(2) ? Dims{other, 1} : Dims{1, other}};
    };
    const Dims n{random.integer(1, 3), random.integer(1, 3), random.integer(1, 3)};
    const std::array blocks{matrix(n[0], n[1]), matrix(n[1], n[2]), matrix(n[0], n[2])};
    const auto gemm = device::as_gemm(blocks[0], blocks[1], blocks[2]);
    if (!gemm) continue;
    ++taken;
    CHECK(Dims{gemm->n, gemm->k, gemm->m} == n);
    const std::array matrices{gemm->b, gemm->a, gemm->c};
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const auto [transposed, leading, batch_stride, first] = matrices[i];
      CHECK(leading >= blocks[i].shape[transposed ? 0 : 1]);
      const Dims strides = transposed ? Dims{1, leading} : Dims{leading, 1};
      for_each_index(blocks[i].shape, [&](const Dims& index) {
        CHECK(dot(index, strides) == dot(index, blocks[i].strides));
      });
    }
  }
  CHECK(taken > 50);
}

TEST_CASE("a product large enough for a vendor's BLAS goes to it, and is right", "[device]") {
  const Expr a = evaluate(Pipeline("arange(3e5) % 7 | cast(f32) | reshape(2, 300, 500)").apply());
  const std::string product = "x @ permute(x[:, 1:], 0, 2, 1)";
  test::PretendDriver driver(test::PretendDriver::capable());
  (void)evaluate(Pipeline(product).apply(test::moved_to(a, Device(driver))));
  CHECK(driver.blas_multiplications > 2 * 300 * 500 * 299 / 2);
  for (const Device& device : devices_present()) {
    CHECK(mismatches(evaluate(applied(product, a, device)),
                     evaluate(applied(product, a, Device()))) == 0);
  }
}

TEST_CASE("what a device declines is named, and the host computes it", "[device]") {
  device::Properties modest = test::PretendDriver::capable();
  modest.float64 = modest.float32_exact_divide_and_sqrt = false;
  test::PretendDriver driver(modest);
  const Expr x = test::moved_to(Array(Dtype::float32, {3}), Device(driver));
  CHECK(plan_of(sum(sqrt(x * x))).declined ==
        std::vector<std::string>{
            "pretend:0 declines sqrt of float32: it does not round quotients and roots correctly",
            "pretend:0 declines sum of float32: it has no float64"});
  for (const Device& device : devices_present()) {
    const Expr roots = applied("sqrt(x + x) + x", std::complex<double>(-2, 0), device);
    CHECK(plan_of(roots).declined ==
          std::vector{device.id() + " declines sqrt of complex128: there is no kernel for it"});
    CHECK(node_of(roots)->site() == device);
    CHECK(test::values_of(roots) == "-2.0+2.0j");
  }
}

Expr total_on(test::PretendDriver& driver) {
  return sum(-test::moved_to(Array(Dtype::float32, {1 << 22}), Device(driver)));
}

TEST_CASE("an array larger than a device streams through it, until memory runs out", "[device]") {
  device::Properties small = test::PretendDriver::capable();
  small.memory = small.largest_allocation = 4 << 20;
  test::PretendDriver driver(small);
  const Expr total = total_on(driver);
  CHECK(plan_of(total).peak_memory < small.memory);
  CHECK(traffic_of(Device(driver), [&] { (void)evaluate(total); }).bytes >= 16 << 20);

  test::PretendDriver exhausted(small);
  exhausted.allocations = 1;
  CHECK_ERROR(evaluate(total_on(exhausted), {.threads = 1}), "pretend:0: out of memory");
}

TEST_CASE("the budget leaves out what other programs hold of a device", "[device]") {
  test::PretendDriver driver(test::PretendDriver::capable());
  driver.held_by_others = driver.properties().memory - (3 << 20);
  CHECK(plan_of(total_on(driver)).peak_memory < 3 << 20);
}

TEST_CASE("a device that cannot pin memory still takes its blocks", "[device]") {
  test::PretendDriver driver(test::PretendDriver::capable());
  driver.pins = false;
  CHECK(traffic_of(Device(driver), [&] { (void)evaluate(total_on(driver)); }).bytes >= 16 << 20);
}

TEST_CASE("a later evaluation reuses the memory and the queues of an earlier one", "[device]") {
  test::PretendDriver driver(test::PretendDriver::capable());
  (void)evaluate(total_on(driver), {.threads = 1});
  const int queues = driver.queues;
  driver.allocations = 0;
  CHECK_NOTHROW(evaluate(total_on(driver), {.threads = 1}));
  CHECK(driver.queues == queues);
}

}  // namespace
}  // namespace nxa
