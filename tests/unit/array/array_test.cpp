#include "nxa/array.hpp"

#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <optional>
#include <thread>
#include <vector>

#include "array/dtype.hpp"
#include "kernels/door.hpp"
#include "support/catch.hpp"
#include "support/refusal.hpp"

namespace nxa {
namespace {

using test::refusal_of;
using Arrays = std::vector<Array>;
constexpr Claim::Mode exclusive = Claim::Mode::exclusive;

std::optional<Refusal> claim_refusal(const Buffer& buffer, Claim::Mode mode = Claim::Mode::shared) {
  return refusal_of([&] { const Claim claim(buffer, mode); });
}

std::optional<Refusal> door_refusal(const Arrays& read, const Arrays& written = {}) {
  return refusal_of([&] { const Door door("test", read, written); });
}

TEST_CASE("dtypes have fixed codes, names and widths", "[dtype]") {
  std::string table;
  for (const Dtype dtype : all_dtypes) {
    table += fmt::format("{}:{} ", dtype, bits_of(dtype));
    CHECK(parse_dtype(name_of(dtype)) == dtype);
  }
  CHECK(table ==
        "float64:64 float32:32 float16:16 bfloat16:16 float8_e4m3fn:8 float8_e5m2:8 "
        "float4_e2m1fn:4 int64:64 uint64:64 int32:32 uint32:32 int16:16 uint16:16 int8:8 uint8:8 "
        "int4:4 uint4:4 complex128:128 complex64:64 bool:8 bit:1 ");
  CHECK(alignment_of(Dtype::complex128) == 8);
  CHECK(packed_bytes(Dtype::int4, 3) == 2);
}

TEST_CASE("a dtype is parsed from an alias, in any letter case", "[dtype]") {
  CHECK(parse_dtype("BF16") == Dtype::bfloat16);
  CHECK(parse_dtype("e4m3") == Dtype::float8_e4m3fn);
  CHECK(parse_dtype("Fp8") == Dtype::float8_e4m3fn);
  CHECK(parse_dtype("fp4") == Dtype::float4_e2m1fn);
  CHECK(parse_dtype("u8") == Dtype::uint8);
  CHECK_ERROR(parse_dtype("i4"), "int4 or int32");
  CHECK_ERROR(parse_dtype("f8"), "write float64");
  CHECK_ERROR(parse_dtype("int"), "write int64");
  CHECK_ERROR(parse_dtype("flaot32"), "did you mean 'float32'");
  CHECK_ERROR(parse_dtype(""), "unknown dtype");
  CHECK_ERROR(parse_dtype("e4m3 fp8"), "unknown dtype");
}

TEST_CASE("a fresh buffer is zeroed, aligned and writable", "[buffer]") {
  const std::int64_t size = GENERATE(0, 1, 1000, (4 << 20) + 1);
  const Buffer buffer = Buffer::allocate(size);
  const Claim claim(buffer);
  CHECK(buffer.address() % 16 == 0);
  CHECK(std::ranges::count(claim.writable_bytes(), std::byte{}) == size);
}

TEST_CASE("a range shares its buffer's memory, and keeps it alive", "[buffer]") {
  std::optional<Buffer> whole = Buffer::allocate(10);
  const Buffer part = whole->range(4, 6);
  Claim(*whole).writable_bytes()[5] = std::byte{42};
  CHECK_ERROR(whole->range(4, 7), "no 7 bytes from 4");
  CHECK_ERROR(whole->range(-1, 1), "from -1");
  CHECK_ERROR(Buffer::allocate(-1), "-1 bytes");
  whole.reset();
  CHECK(Claim(part).bytes()[1] == std::byte{42});
}

TEST_CASE("a mapped file is read-only", "[buffer]") {
  const std::string content = GENERATE("", "mapped");
  const auto path = std::filesystem::temp_directory_path() / fmt::format("nxa-map-{}", getpid());
  std::ofstream(path) << content;
  const Claim claim(Buffer::map_file(path));
  std::filesystem::remove(path);
  CHECK(std::ranges::equal(claim.bytes(), std::as_bytes(std::span(content))));
  CHECK(refusal_of([&] { (void)claim.writable_bytes(); }) == Refusal::read_only);
  CHECK_ERROR(Buffer::map_file(path), "No such file");
}

TEST_CASE("shared claims stand together, and an exclusive one alone", "[buffer]") {
  const Buffer buffer = Buffer::allocate(8);
  {
    Claim first(buffer);
    const Claim moved(std::move(first));
    CHECK_FALSE(claim_refusal(buffer));
    CHECK(claim_refusal(buffer, exclusive) == Refusal::held_exclusive);
  }
  {
    const Claim alone(buffer.range(0, 1), exclusive);
    CHECK(claim_refusal(buffer) == Refusal::held_exclusive);
    CHECK(claim_refusal(buffer, exclusive) == Refusal::held_exclusive);
  }
  CHECK_FALSE(claim_refusal(buffer, exclusive));
}

TEST_CASE("threads never hold a buffer exclusively at once", "[buffer]") {
  const Buffer buffer = Buffer::allocate(8);
  std::atomic<int> holders = 0;
  std::atomic<int> clashes = 0;
  const auto contend = [&] {
    for (int round = 0; round < 2000; ++round) {
      refusal_of([&] {
        const Claim claim(buffer, exclusive);
        if (++holders > 1) ++clashes;
        --holders;
      });
    }
  };
  std::thread other(contend);
  contend();
  other.join();
  CHECK(clashes == 0);
  CHECK_FALSE(claim_refusal(buffer, exclusive));
}

TEST_CASE("consuming a buffer kills every other handle", "[buffer]") {
  const Buffer buffer = Buffer::allocate(8);
  const Buffer part = buffer.range(2, 2);
  CHECK_ERROR(Claim(buffer).consume("too soon"), "exclusive");
  const Buffer heir = Claim(buffer, exclusive).consume("reused by add");
  CHECK(heir.address() == buffer.address());
  CHECK_FALSE(claim_refusal(heir, exclusive));
  CHECK(claim_refusal(part) == Refusal::dead_buffer);
  CHECK_ERROR(Claim(buffer), "reused by add");
}

TEST_CASE("an array stays inside its buffer, and is aligned", "[array]") {
  const Buffer buffer = Buffer::allocate(16);
  const Buffer odd = buffer.range(1, 8);
  CHECK(Array(Dtype::bit, Dims{3, 3}).buffer().size() == 2);
  CHECK(Array(Dtype::int4, Layout({2}, {-31}, 31), buffer).size() == 2);
  CHECK(Array(Dtype::complex64, Layout(Dims{1}), buffer.range(4, 8)).size() == 1);
  CHECK(Array(Dtype::float64, Layout(Dims{0, 99}), odd).size() == 0);
  CHECK_ERROR(Array(Dtype::int4, Layout({2}, {32}), buffer), "needs 17 bytes");
  CHECK_ERROR(Array(Dtype::int16, Layout(Dims{2}), odd), "aligned to 2");
}

TEST_CASE("a view shares the buffer, unless there is none", "[array]") {
  const Array array(Dtype::uint8, Dims{3, 2});
  const Array transposed = array.view(Permute{{1, 0}}).value();
  CHECK(transposed.buffer().address() == array.buffer().address());
  CHECK_FALSE(transposed.view(Reshape{{6}}));
  CHECK(array.view_as(Dtype::int16).value().shape() == Dims{3});
  CHECK_FALSE(
      Array(Dtype::uint8, Layout(Dims{2}), array.buffer().range(1, 2)).view_as(Dtype::int16));
}

TEST_CASE("the door holds its operands until it closes", "[door]") {
  const Arrays read{Array(Dtype::int8, Dims{4})};
  const Arrays written{Array(Dtype::int8, Dims{4})};
  {
    const Door door("copy", read, written);
    CHECK(door.input(0) == Claim(read[0].buffer()).bytes().data());
    CHECK(door.output(0) == Claim(written[0].buffer()).bytes().data());
    CHECK(claim_refusal(read[0].buffer(), exclusive) == Refusal::held_exclusive);
    CHECK_ERROR(door.refuse(Refusal::wrong_dtype, "needs floats"),
                "copy: needs floats (operands: int8 [4], int8 [4])");
  }
  CHECK_FALSE(claim_refusal(read[0].buffer(), exclusive));
}

TEST_CASE("the door tells its refusals apart, and then holds nothing", "[door]") {
  const Array source(Dtype::uint8, Dims{4});
  const Array target(Dtype::uint8, Dims{4});
  SECTION("dead buffer") {
    const Buffer heir = Claim(target.buffer(), exclusive).consume("reused");
    CHECK(door_refusal({source, target}) == Refusal::dead_buffer);
    CHECK_ERROR(Door("sum", Arrays{target}), "sum: the buffer was consumed: reused");
  }
  SECTION("held exclusively") {
    const Claim claim(target.buffer(), exclusive);
    CHECK(door_refusal({source}, {target}) == Refusal::held_exclusive);
  }
  SECTION("read only") {
    const std::array<std::byte, 4> constant{};
    const Array fixed(Dtype::uint8, target.layout(), Buffer::wrap(std::span(constant)));
    CHECK(door_refusal({source}, {fixed}) == Refusal::read_only);
    CHECK_FALSE(door_refusal({fixed}, {target}));
  }
  SECTION("repeated elements") {
    const Array repeated = target.view(Broadcast{{2, 4}}).value();
    CHECK(door_refusal({source}, {repeated}) == Refusal::repeated_elements);
    CHECK_FALSE(door_refusal({repeated, repeated}));
  }
  SECTION("overlapping") {
    const auto nibbles = [&](std::int64_t first, std::int64_t count) {
      return Array(Dtype::uint4, Layout({count}, {1}, first), source.buffer());
    };
    CHECK(door_refusal({source}, {source}) == Refusal::overlapping);
    CHECK(door_refusal({source}, {target, target}) == Refusal::overlapping);
    CHECK(door_refusal({nibbles(0, 3)}, {nibbles(3, 3)}) == Refusal::overlapping);
    CHECK_FALSE(door_refusal({nibbles(0, 4)}, {nibbles(4, 4)}));
    CHECK_FALSE(door_refusal({source}, {nibbles(0, 0)}));
  }
  CHECK_FALSE(claim_refusal(source.buffer(), exclusive));
}

}  // namespace
}  // namespace nxa
