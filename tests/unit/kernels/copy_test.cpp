#include "kernels/copy.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <thread>
#include <vector>

#include "nxa/layout.hpp"
#include "support/catch.hpp"
#include "support/random.hpp"
#include "support/simd.hpp"

namespace nxa {
namespace {

using Bytes = std::vector<std::byte>;

constexpr std::array one_of_each_width{Dtype::uint8, Dtype::uint16, Dtype::float32,
                                       Dtype::complex64, Dtype::complex128};

bool same(const Bytes& a, const Bytes& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

/// A copy of some bytes, with one end against a page that faults when it is read.
class Fenced {
 public:
  Fenced(const Bytes& bytes, bool at_end) : size_((bytes.size() / page_ + 3) * page_) {
    start_ = static_cast<std::byte*>(mmap(nullptr, size_, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    REQUIRE(mprotect(start_ + page_, size_ - 2 * page_, PROT_READ | PROT_WRITE) == 0);
    data_ = start_ + (at_end ? size_ - page_ - bytes.size() : page_);
    std::copy(bytes.begin(), bytes.end(), data_);
  }
  Fenced(const Fenced&) = delete;
  ~Fenced() { munmap(start_, size_); }

  [[nodiscard]] const std::byte* data() const { return data_; }

 private:
  std::size_t page_ = sysconf(_SC_PAGESIZE);
  std::size_t size_;
  std::byte* start_;
  std::byte* data_;
};

/// The layout with these strides whose lowest position is `margin`.
Layout placed(const Dims& shape, const Dims& strides, std::int64_t margin) {
  const Layout far(shape, strides, max_elements / 2);
  return {shape, strides, far.offset() - far.span().lo + margin};
}

void naive_copy(const ConstBlock& from, const Block& to, int axis, std::int64_t source,
                std::int64_t target) {
  const int width = width_of(to.dtype);
  const bool scalar = to.rank() == 0;
  const bool last = axis + 1 >= to.rank();
  const std::int64_t extent = scalar ? 1 : to.shape[axis];
  const std::int64_t from_step = scalar ? 0 : from.strides[axis];
  const std::int64_t to_step = scalar ? 0 : to.strides[axis];
  for (std::int64_t i = 0; i < extent; ++i, source += from_step, target += to_step) {
    if (last) {
      std::memcpy(to.data + target * width, from.data + source * width, width);
    } else {
      naive_copy(from, to, axis + 1, source, target);
    }
  }
}

void check_copy(Dtype dtype, const Dims& shape, const Dims& from_strides, const Dims& to_strides) {
  CAPTURE(dtype, shape, from_strides, to_strides);
  constexpr int margin = 64;
  const int width = width_of(dtype);
  const Layout from = placed(shape, from_strides, 0);
  const Layout to = placed(shape, to_strides, margin);
  test::Random random(from.span().hi);
  const Bytes source = random.bytes(from.span().hi * width);
  const Bytes before = random.bytes((to.span().hi + margin) * width);
  const auto source_at = [&](const std::byte* data) {
    return ConstBlock{data + from.offset() * width, dtype, shape, from_strides};
  };
  const auto target_in = [&](Bytes& bytes) {
    return Block{bytes.data() + to.offset() * width, dtype, shape, to_strides};
  };
  Bytes expected = before;
  naive_copy(source_at(source.data()), target_in(expected), 0, 0, 0);
  for (const bool at_end : {false, true}) {
    const Fenced fenced(source, at_end);
    test::for_each_simd_target([&] {
      Bytes actual = before;
      copy_block(source_at(fenced.data()), target_in(actual));
      REQUIRE(same(actual, expected));
    });
  }
}

/// Strides of a view: its axes in some order, a few of them padded, stepped or reversed.
Dims random_strides(test::Random& random, const Dims& shape, bool may_repeat) {
  const int rank = shape.size();
  Dims strides = Dims::filled(rank, 0);
  std::int64_t run = random.one_in(5) ? random.integer(2, 5) : 1;
  const Dims order = random.one_in(2) ? random.permutation(rank) : all_axes(rank);
  for (int k = rank - 1; k >= 0; --k) {
    if (may_repeat && random.one_in(10)) continue;
    strides[order[k]] = random.one_in(6) ? -run : run;
    if (may_repeat && random.one_in(10)) continue;
    run *= shape[order[k]] + (random.one_in(6) ? random.integer(1, 3) : 0);
  }
  return strides;
}

Dims random_shape(test::Random& random) {
  Dims shape;
  for (std::int64_t rank = random.integer(0, 7); rank > 0; --rank) {
    const std::int64_t extent = random.integer(1, random.choice(std::array{4, 4, 20, 300}));
    if (product(shape) * extent <= 6000) shape.push_back(extent);
  }
  return shape;
}

TEST_CASE("copy_block matches a naive loop on random views", "[copy]") {
  for (int seed = 0; seed < 3000; ++seed) {
    test::Random random(seed);
    const Dims shape = random_shape(random);
    const Dims from = random_strides(random, shape, true);
    const Dims to = random.one_in(2) ? c_strides(shape) : random_strides(random, shape, false);
    check_copy(random.choice(one_of_each_width), shape, from, to);
  }
}

TEST_CASE("copy_block transposes across the edges of vectors and tiles", "[copy]") {
  for (const Dtype dtype : one_of_each_width) {
    for (const int rows : {2, 3, 4, 5, 16, 17, 33, 66, 129}) {
      for (const int columns : {2, 3, 4, 7, 16, 31, 65, 130}) {
        check_copy(dtype, {columns, rows}, {1, columns}, {rows, 1});
      }
    }
    check_copy(dtype, {259, 131}, {-1, 512}, {256, 1});
  }
}

TEST_CASE("copy_block permutes many short axes", "[copy]") {
  test::Random random(1);
  for (const Dtype dtype : one_of_each_width) {
    for (const Dims& shape : {Dims::filled(14, 2), Dims::filled(9, 3), Dims{5, 6, 7, 3, 4, 9}}) {
      Dims reversed = all_axes(shape.size());
      std::reverse(reversed.begin(), reversed.end());
      for (const Dims& order : {reversed, random.permutation(shape.size())}) {
        check_copy(dtype, shape, dense_strides(shape, order), c_strides(shape));
      }
    }
  }
}

TEST_CASE("copy_block reverses, steps, fills and picks channels at every length", "[copy]") {
  for (const Dtype dtype : one_of_each_width) {
    for (int length = 128; length < 146; ++length) {
      for (const int step : {-3, -1, 0, 2, 3, 4}) check_copy(dtype, {length}, {step}, {1});
      check_copy(dtype, {length, 3}, {3, -1}, {3, 1});
      check_copy(dtype, {length, 3}, {4, 1}, {3, 1});
      check_copy(dtype, {length, 3}, {-3, 1}, {3, 1});
      check_copy(dtype, {length, 3}, {1, 0}, {3, 1});
      check_copy(dtype, {length, 2, 2}, {4, 1, 2}, {4, 2, 1});
    }
  }
}

TEST_CASE("copy_block of no elements touches nothing", "[copy]") {
  std::byte target{7};
  copy_block({nullptr, Dtype::uint8, {3, 0}, {1, 3}}, {&target, Dtype::uint8, {3, 0}, {1, 1}});
  CHECK(target == std::byte{7});
}

TEST_CASE("swap_bytes reverses each word", "[copy]") {
  test::Random random(2);
  test::for_each_simd_target([&] {
    for (const int width : {1, 2, 4, 8}) {
      for (int count = 0; count < 80; ++count) {
        Bytes actual = random.bytes(count * width + 65);
        Bytes expected = actual;
        for (int i = 0; i < count; ++i) {
          std::reverse(&expected[1 + i * width], &expected[1 + (i + 1) * width]);
        }
        swap_bytes(actual.data() + 1, count, width);
        REQUIRE(same(actual, expected));
      }
    }
  });
}

void put_element(Bytes& packed, std::int64_t position, int bits, std::byte code) {
  const int shift = static_cast<int>(position * bits % 8);
  std::byte& byte = packed[position * bits / 8];
  byte = (byte & ~(static_cast<std::byte>((1 << bits) - 1) << shift)) | code << shift;
}

TEST_CASE("packing sets a run's bits and no others, and unpacking undoes it", "[copy]") {
  const Dtype dtype = GENERATE(Dtype::bit, Dtype::uint4);
  const int bits = bits_of(dtype);
  test::Random random(3);
  test::for_each_simd_target([&] {
    for (int count = 0; count < 300; ++count) {
      const std::int64_t first = random.integer(0, 17);
      CAPTURE(bits, first, count);
      Bytes elements = random.elements(dtype, count);
      Bytes packed = random.bytes(packed_bytes(dtype, first + count) + 16);
      Bytes expected = packed;
      for (int i = 0; i < count; ++i) put_element(expected, first + i, bits, elements[i]);
      pack_elements(Fenced(elements, true).data(), first, count, bits, packed.data());
      REQUIRE(same(packed, expected));

      packed.resize(packed_bytes(dtype, first + count));
      elements.resize(count + 64, std::byte{0xaa});
      Bytes unpacked(elements.size(), std::byte{0xaa});
      unpack_elements(Fenced(packed, true).data(), first, count, bits, unpacked.data());
      REQUIRE(same(unpacked, elements));
    }
  });
}

TEST_CASE("threads that pack bits of one byte lose none", "[copy]") {
  std::byte shared{};
  std::array<int, 4> lost{};
  std::vector<std::thread> threads;
  threads.reserve(lost.size());
  for (int position = 0; position < std::ssize(lost); ++position) {
    threads.emplace_back([&, position] {
      for (int round = 0; round < 50000; ++round) {
        const auto written = static_cast<std::byte>(round % 2);
        std::byte read{};
        pack_elements(&written, position, 1, 1, &shared);
        unpack_elements(&shared, position, 1, 1, &read);
        lost[position] += read != written;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(lost == std::array<int, 4>{});
  CHECK(shared == std::byte{0xf});
}

}  // namespace
}  // namespace nxa
