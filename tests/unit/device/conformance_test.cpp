// What every device must do. Each test runs on all that are present.
#include <unistd.h>

#include <cstring>
#include <thread>

#include "array/kept_view.hpp"
#include "device/dialect.hpp"
#include "device/driver.hpp"
#include "kernels/door.hpp"
#include "nxa/access.hpp"
#include "nxa/expr.hpp"
#include "nxa/transfer.hpp"
#include "support/catch.hpp"
#include "support/random.hpp"
#include "support/refusal.hpp"

namespace nxa {
namespace {

using Bytes = std::vector<std::uint8_t>;

template <class Check>
void on_each_device(Check check) {
  for (const Device& device : Device::all()) {
    INFO("device: " << device.id());
    if (!device.is_host()) check(device);
  }
}

Bytes bytes_in(const Buffer& buffer) {
  const Array all(Dtype::uint8, Layout(Dims{buffer.size()}), buffer);
  return to_vector<std::uint8_t>(to_device(all, Device()));
}

/// The reference: one bit at a time.
Bytes stored_bit_by_bit(Dtype dtype, const Bytes& source, const Layout& from, Bytes target,
                        const Layout& to) {
  const int bits = bits_of(dtype);
  for_each_index(from.shape(), [&](const Dims& index) {
    std::int64_t p = from.position(index) * bits;
    std::int64_t q = to.position(index) * bits;
    for (int k = 0; k < bits; ++k, ++p, ++q) {
      target[q / 8] = (target[q / 8] & ~(1 << q % 8)) | (source[p / 8] >> p % 8 & 1) << q % 8;
    }
  });
  return target;
}

/// The elements, packed in C order.
Bytes elements_of(const Array& array) {
  return stored_bit_by_bit(array.dtype(), bytes_in(array.buffer()), array.layout(),
                           Bytes(packed_bytes(array.dtype(), array.size())), Layout(array.shape()));
}

/// Axes in any order and direction, with gaps; unless `distinct`, some repeat elements.
Layout random_layout(test::Random& random, const Dims& shape, bool distinct) {
  Dims strides = Dims::filled(shape.size(), 0);
  std::int64_t offset = random.integer(0, 9);
  std::int64_t step = 1;
  const int rank = shape.size();
  const Dims order = random.one_in(2) ? all_axes(rank) : random.permutation(rank);
  for (int k = rank - 1; k >= 0; --k) {
    const std::int64_t axis = order[k];
    if (random.one_in(4)) step += random.integer(1, step);
    strides[axis] = !distinct && random.one_in(5) ? random.integer(0, 2) : step;
    step *= std::max<std::int64_t>(shape[axis], 1);
    if (random.one_in(4)) {
      offset += strides[axis] * shape[axis];
      strides[axis] = -strides[axis];
    }
  }
  return {shape, strides, offset};
}

/// Random bits, in a buffer that is aligned no more than it must be, and at times borrowed.
Array random_array(test::Random& random, Dtype dtype, const Layout& layout, Device device) {
  const std::int64_t skipped = alignment_of(dtype) * random.integer(0, 3);
  const std::int64_t size = packed_bytes(dtype, layout.span().hi + 3);
  const Array bytes(Dtype::uint8, {skipped + size});
  std::ranges::copy(random.bytes(bytes.size()), Claim(bytes.buffer()).writable_bytes().begin());
  const std::optional<Array> lent = random.one_in(4) ? borrow(bytes, device) : std::nullopt;
  return {dtype, layout, (lent ? *lent : to_device(bytes, device)).buffer().range(skipped, size)};
}

/// Calls `check(random, source, device)` with random arrays, for each pair of devices.
template <class Check>
void for_random_arrays(Check check) {
  for (const Device& from : Device::all()) {
    for (const Device& to : Device::all()) {
      for (int seed = 0; seed < 126; ++seed) {
        test::Random random(seed);
        const Dtype dtype = all_dtypes[seed % all_dtypes.size()];
        const Layout layout =
            random_layout(random, random.shape(4, 5, random.one_in(15) ? 0 : 1), false);
        CAPTURE(from.id(), to.id(), seed, dtype, layout.shape(), layout.strides());
        check(random, random_array(random, dtype, layout, from), to);
      }
    }
  }
}

TEST_CASE("an installed PoCL is found", "[device]") {
  CHECK(Device::all().front() == Device("HOST"));
  if (access("/etc/OpenCL/vendors/pocl.icd", F_OK) == 0) CHECK(Device("opencl").id() == "opencl:0");
  on_each_device([](Device device) {
    CHECK(Device(device.id()) == device);
    CHECK(device.memory() > 0);
    CHECK_ERROR(Device("opencl:99"), device.id());
  });
  CHECK_ERROR(Device("tpu"), "there is no device 'tpu'");
  CHECK_ERROR(Device("cuda:"), "there is no device 'cuda:'");
}

TEST_CASE("transfer stores the elements, and changes no other bit", "[device]") {
  for_random_arrays([](test::Random& random, const Array& source, Device device) {
    const Dtype dtype = source.dtype();
    const Array target =
        random_array(random, dtype, random_layout(random, source.shape(), true), device);
    if (is_sub_byte(dtype) && !target.buffer().addressable()) {
      CHECK_REFUSED(transfer(source, target), off_host);
      return;
    }
    const Bytes expected = stored_bit_by_bit(dtype, bytes_in(source.buffer()), source.layout(),
                                             bytes_in(target.buffer()), target.layout());
    transfer(source, target);
    REQUIRE(bytes_in(target.buffer()) == expected);
  });
}

TEST_CASE("to_device keeps the view, and copy makes it dense", "[device]") {
  for_random_arrays([](test::Random& /*random*/, const Array& source, Device device) {
    const Array moved = to_device(source, device);
    REQUIRE(moved.device() == device);
    REQUIRE(moved.layout() == keep_view(source.layout(), source.dtype()).layout);
    REQUIRE(elements_of(moved) == elements_of(source));

    const Array dense = copy(moved);
    REQUIRE(dense.device() == device);
    REQUIRE(dense.layout() == Layout(source.shape()));
    REQUIRE(bytes_in(dense.buffer()) == elements_of(source));
  });
}

struct Crossings {
  std::int64_t copies;
  std::int64_t bytes;
};

template <class Action>
Crossings crossings_of(Device device, Action action) {
  const device::Traffic& traffic = device.driver().traffic();
  const Crossings before{traffic.uploads + traffic.downloads, traffic.bytes_crossed};
  action();
  return {traffic.uploads + traffic.downloads - before.copies,
          traffic.bytes_crossed - before.bytes};
}

TEST_CASE("elements cross together, and long runs as they lie", "[device]") {
  struct Case {
    const char* name;
    Layout layout;
    std::int64_t copies;
    std::int64_t elements;
  };
  const std::array cases{
      Case{"transpose", Layout({30, 20}, {1, 30}), 1, 600},
      Case{"broadcast", Layout({30, 20}, {0, 1}), 1, 20},
      Case{"broadcast of a slice", Layout({30, 20}, {0, 3}), 1, 20},
      Case{"broadcast of a long run", Layout({3, 20000}, {0, 1}), 1, 20000},
      Case{"windows", Layout({98, 3}, {1, 1}), 1, 100},
      Case{"strided slice", Layout({30, 20}, {100, -2}, 50), 1, 600},
      Case{"long runs", Layout({3, 20000}, {25000, 1}), 3, 60000},
  };
  on_each_device([&](Device device) {
    for (const auto& [name, layout, copies, elements] : cases) {
      CAPTURE(name);
      test::Random random(1);
      const Array here = random_array(random, Dtype::float32, layout, Device());
      const Array bytes(Dtype::uint8, Layout(Dims{here.buffer().size()}), here.buffer());
      const Array there(here.dtype(), layout, to_device(bytes, device).buffer());
      const Array dense_here(here.dtype(), here.shape());
      const Array dense_there(here.dtype(), here.shape(), device);
      for (const Crossings& seen : {crossings_of(device, [&] { (void)to_device(here, device); }),
                                    crossings_of(device, [&] { (void)to_device(there, Device()); }),
                                    crossings_of(device, [&] { transfer(here, dense_there); }),
                                    crossings_of(device, [&] { transfer(there, dense_here); })}) {
        CHECK(seen.copies == copies);
        CHECK(seen.bytes == 4 * elements);
      }
      const Bytes expected = elements_of(here);
      CHECK((bytes_in(dense_here.buffer()) == expected));
      CHECK((bytes_in(dense_there.buffer()) == expected));
      CHECK(crossings_of(device, [&] { (void)copy(there); }).copies == 0);
    }
    const Array nibbles(Dtype::int4, Layout({100}, {3}, 1), Buffer::allocate(150));
    const Crossings packed = crossings_of(device, [&] { (void)to_device(nibbles, device); });
    CHECK(packed.copies == 1);
    CHECK(packed.bytes == 50);
  });
}

TEST_CASE("transfer tells its refusals apart", "[device]") {
  for (const Device& device : Device::all()) {
    CAPTURE(device.id());
    const Array source(Dtype::int16, {4}, device);
    const Array target(Dtype::int16, {4}, device);
    const auto part = [&](std::int64_t start) { return *source.view(Slice{{start}, {2}, {1}}); };
    const std::array<std::int16_t, 4> constant{};
    CHECK_REFUSED(transfer(source, *target.view_as(Dtype::uint16)), wrong_dtype);
    CHECK_REFUSED(transfer(part(0), target), shape_mismatch);
    CHECK_REFUSED(transfer(source, from_span(std::span(constant), {4})), read_only);
    CHECK_REFUSED(transfer(source, Array(Dtype::int16, Layout({4}, {0}), target.buffer())),
                  repeated_elements);
    CHECK_REFUSED(transfer(part(0), part(1)), overlapping);
    CHECK_NOTHROW(transfer(part(0), part(2)));
    CHECK_ERROR(transfer(part(0), target),
                "transfer: the shapes differ (operands: int16 [2], int16 [4])");

    Claim claim(source.buffer(), Claim::Mode::exclusive);
    CHECK_REFUSED(copy(source), held_exclusive);
    const Array heir(source.dtype(), source.layout(), std::move(claim).consume("reused"));
    CHECK_REFUSED(to_device(source, Device()), dead_buffer);
    CHECK_NOTHROW(transfer(heir, target));
  }
}

TEST_CASE("a device's own memory is zeroed, bounded, and off host", "[device]") {
  on_each_device([](Device device) {
    (void)to_device(from_vector(Bytes(999, 0xff), {999}), device);
    const Array array(Dtype::uint8, {999}, device);
    CHECK(bytes_in(array.buffer()) == Bytes(999));
    CHECK_REFUSED(get<int>(array, {0}), off_host);
    CHECK_REFUSED(set(array, {0}, 1), off_host);
    CHECK_REFUSED(as_span<std::uint8_t>(array), off_host);
    CHECK_REFUSED(Claim(array.buffer()).bytes(), off_host);
    CHECK_REFUSED(evaluate(Array(Dtype::bit, {9}), Array(Dtype::bit, {9}, device)), off_host);
    CHECK_FALSE(borrow(array, Device()));
    CHECK_ERROR(Buffer::allocate(2 * device.memory(), device), device.id() + ": out of memory");
    CHECK_ERROR(Buffer::allocate(-1, device), "-1 bytes");
  });
}

TEST_CASE("borrowed memory is shared, and a claim waits for the device", "[device]") {
  const std::string source = R"(
    KERNEL void count(POINTER(state), i64 rounds) {
      u32 value = *AT(u32, state);
      for (i64 i = 0; i < rounds; ++i) value = (value ^ (value >> 7)) * 3u + 1u;
      *AT(u32, state) = value;
    })";
  constexpr std::int64_t rounds = 3'000'000;
  std::uint32_t expected = 5;
  for (std::int64_t i = 0; i < rounds; ++i) expected = (expected ^ (expected >> 7)) * 3 + 1;

  on_each_device([&](Device device) {
    const Array array(Dtype::uint32, {1});
    const std::optional<Array> lent = borrow(array, device);
    if (!lent) {
      CHECK(device.driver().properties().gpu);
      return;
    }
    CHECK(lent->device() == device);
    CHECK(borrow(*lent, Device()).value().buffer().address() == array.buffer().address());
    CHECK_REFUSED(transfer(array, *lent), overlapping);
    set(*lent, {0}, 5);
    {
      const Door door("count", {}, {&*lent, 1}, Door::Reach::any_device);
      device::Queue& queue = device.driver().common_queue();
      queue.launch(device.driver().kernel(source, "count"), {},
                   device::Arguments().pointer(device::pointer_to(lent->buffer())).value(rounds));
      door.leave_running(queue.fence());
    }
    CHECK(get<std::uint32_t>(array, {0}) == expected);
    (void)Claim(array.buffer(), Claim::Mode::exclusive).consume("reused");
    CHECK_REFUSED(copy(*lent), dead_buffer);
  });
}

TEST_CASE("threads run the dialect on their own queues, through pinned memory", "[device]") {
  on_each_device([](Device device) {
    device::Driver& driver = device.driver();
    device::Kernel& kernel = driver.kernel(test::dialect_source, "tour");
    CHECK(&kernel == &driver.kernel(test::dialect_source, "tour"));
    const auto run = [&](float first, std::array<float, 8>& result) {
      const std::shared_ptr<std::byte> pinned = driver.allocate_pinned(sizeof result);
      const auto memory = driver.allocate(4 + sizeof result);
      const auto queue = driver.open_queue();
      const device::Pointer values{memory.get(), 4};
      result = {first, 2, 3, 4, 5, 6, 7, 8};
      std::memcpy(pinned.get(), result.data(), sizeof result);
      queue->upload(pinned.get(), values, sizeof result);
      queue->launch(kernel, {.groups = 2, .threads = 4},
                    device::Arguments().pointer(values).value(1 + 0x1p-12F));
      queue->download(values, pinned.get(), sizeof result);
      queue->wait();
      std::memcpy(result.data(), pinned.get(), sizeof result);
    };
    std::array<float, 8> one{};
    std::array<float, 8> other{};
    std::jthread beside([&] { run(9, other); });
    run(1, one);
    beside.join();
    CHECK(one == std::array<float, 8>{-4, -3, -2, -1, -8, -7, -6, -5});
    CHECK(other == std::array<float, 8>{-4, -3, -2, -9, -8, -7, -6, -5});
    CHECK_ERROR(driver.kernel("KERNEL void bad() { nonsense = 1; }", "bad"), "nonsense");
  });
}

}  // namespace
}  // namespace nxa
