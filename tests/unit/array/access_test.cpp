#include "nxa/access.hpp"

#include "array/storage.hpp"
#include "nxa/ops.hpp"
#include "support/catch.hpp"
#include "support/refusal.hpp"

namespace nxa {
namespace {

using Ints = std::vector<int>;

static_assert(dtype_for<long long> == Dtype::int64 && dtype_for<std::uint16_t> == Dtype::uint16 &&
              dtype_for<std::complex<float>> == Dtype::complex64 && !Element<long double>);

TEST_CASE("set changes one element of any dtype, and get finds it", "[access]") {
  for (const Dtype dtype : all_dtypes) {
    CAPTURE(dtype);
    const Array array(dtype, {2, 3});
    const Array transposed = array.view(Permute{{1, 0}}).value();
    visit_dtype(dtype, [&]<class T>(T zero) {
      CHECK(kind_of(dtype_for<T>) == kind_of(dtype));
      set(transposed, {2, 0}, T(1));
      CHECK(get<T>(array, {0, 2}) == T(1));
      CHECK(get<T>(array, {1, 0}) == zero);
    });
    CHECK(to_vector<std::complex<double>>(transposed) ==
          std::vector<std::complex<double>>{0, 0, 0, 0, 1, 0});
  }
}

TEST_CASE("values are rounded once, and never lose range", "[access]") {
  const Array halves(Dtype::float16, {1});
  set(halves, {0}, 1 + 0x1p-11 + 0x1p-40);  // By way of float32, this would be a tie.
  CHECK(get<double>(halves, {0}) == 1 + 0x1p-10);
  CHECK_ERROR(set(halves, {0}, 1e6), "outside the range of float16");

  const Array nibbles = from_vector(Ints{-8, 7, 3}, {3}, Dtype::int4);
  CHECK(std::to_integer<int>(Claim(nibbles.buffer()).bytes()[0]) == 0x78);
  CHECK_ERROR(set(nibbles, {1}, 8), "outside the range of int4");
  CHECK_ERROR(get<unsigned>(nibbles, {0}), "outside the range of uint32");
  CHECK_ERROR(to_vector<unsigned>(nibbles), "does not fit uint32");
  CHECK_ERROR(from_vector(Ints{1, 256}, {2}, Dtype::uint8), "256 does not fit uint8");
  CHECK(to_vector<int>(nibbles) == Ints{-8, 7, 3});
}

TEST_CASE("values are not converted to a lower kind", "[access]") {
  const Array floats(Dtype::float32, {1});
  CHECK_REFUSED(get<int>(floats, {0}), wrong_dtype);
  CHECK_REFUSED(set(floats, {0}, std::complex<float>(1)), wrong_dtype);
  CHECK_REFUSED(from_vector(Ints{1}, {1}, Dtype::bit), wrong_dtype);
  CHECK_ERROR(to_vector<int>(floats), "float32 becomes int32 only by a cast");
}

TEST_CASE("indices and counts are checked", "[access]") {
  const Array array(Dtype::int32, {2, 3});
  CHECK_ERROR(get<int>(array, {2, 0}), "axis 0");
  CHECK_ERROR(get<int>(array, {0, -1}), "axis 1");
  CHECK_ERROR(set(array, {0}, 1), "rank");
  CHECK_REFUSED(from_vector(Ints{1, 2, 3}, {2, 2}), shape_mismatch);
  CHECK(get<int>(from_vector(Ints{5}, {}), {}) == 5);
  CHECK(to_vector<int>(from_vector(Ints{}, {0, 4})).empty());
}

TEST_CASE("a bool is true for any byte but 0", "[access]") {
  const Array flags = from_vector(Ints{0, 2}, {2}, Dtype::uint8).view_as(Dtype::boolean).value();
  CHECK(static_cast<int>(get<bool>(flags, {1})) == 1);
  CHECK(to_vector<int>(flags) == Ints{0, 1});
  const std::vector<bool> values{false, true};
  CHECK(to_vector<bool>(flags) == values);
  CHECK(to_vector<bool>(from_vector(values, {2}, Dtype::bit)) == values);
}

TEST_CASE("spans and arrays share memory", "[access]") {
  Ints values{1, 2, 3, 4};
  const Array array = from_span(std::span(values), {2, 2});
  const Array row = array.view(Slice{{1, 0}, {1, 2}, {1, 1}}).value();
  as_span<int>(row)[1] = 9;
  CHECK(values == Ints{1, 2, 3, 9});
  with_span<const int>(row, [&](std::span<const int> elements) {
    CHECK(elements.data() == &values[2]);
    CHECK(elements.size() == 2);
    CHECK_REFUSED(Claim(array.buffer(), Claim::Mode::exclusive), held_exclusive);
  });
  CHECK_NOTHROW(Claim(array.buffer(), Claim::Mode::exclusive));
  CHECK_ERROR(as_span<float>(array), "the elements are int32, not float32");
  CHECK_ERROR(as_span<int>(array.view(Permute{{1, 0}}).value()), "not contiguous");
}

TEST_CASE("access is refused, with a cause that callers can tell apart", "[access]") {
  const Ints values{1, 2};
  const Array fixed = from_span(std::span(values), {2});
  CHECK_REFUSED(set(fixed, {0}, 0), read_only);
  CHECK_REFUSED(as_span<int>(fixed), read_only);
  CHECK_REFUSED(as_span<const unsigned>(fixed), wrong_dtype);
  CHECK(as_span<const int>(fixed).data() == values.data());

  const Array array = from_vector(values, {2});
  CHECK_REFUSED(set(array.view(Broadcast{{3, 2}}).value(), {0, 0}, 0), repeated_elements);
  Claim claim(array.buffer(), Claim::Mode::exclusive);
  CHECK_REFUSED(get<int>(array, {0}), held_exclusive);
  const Array heir(array.dtype(), array.layout(), std::move(claim).consume("reused"));
  CHECK_REFUSED(to_vector<int>(array), dead_buffer);
  CHECK(to_vector<int>(heir) == values);
}

TEST_CASE("an evaluation fills a strided destination, or is refused", "[access]") {
  const Array source = from_vector(Ints{1, 2}, {2});
  const Array whole = from_vector(Ints{7, 7, 7}, {3});
  const Array ends = whole.view(Slice{{2}, {2}, {-2}}).value();
  evaluate(source * 10, ends);
  CHECK_REFUSED(evaluate(source * 0.5, ends), wrong_dtype);
  CHECK_REFUSED(evaluate(source, whole), shape_mismatch);
  CHECK_REFUSED(evaluate(flip(whole), whole), overlapping);
  CHECK(to_vector<int>(whole) == Ints{20, 7, 10});
}

struct CountingFence final : Fence {
  void wait() override {
    ++waits;
    if (fails) throw Error("the device was lost");
  }

  int waits = 0;
  bool fails = false;
};

TEST_CASE("claims wait for device work, and tell of its failure", "[access]") {
  const auto fence = std::make_shared<CountingFence>();
  std::optional<Buffer> buffer = Buffer::allocate(4);
  Buffer::Storage::of(*buffer).add_work(fence);
  CHECK_NOTHROW(Claim(buffer->range(1, 1)));
  CHECK_NOTHROW(Claim(*buffer));
  CHECK(fence->waits == 1);

  fence->fails = true;
  Buffer::Storage::of(*buffer).add_work(fence);
  CHECK_ERROR(Claim(*buffer, Claim::Mode::exclusive), "was lost");
  CHECK_ERROR(Claim(*buffer), "was lost");
  buffer.reset();
  CHECK(fence->waits == 4);
}

}  // namespace
}  // namespace nxa
