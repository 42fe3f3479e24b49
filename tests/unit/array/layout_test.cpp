#include "nxa/layout.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <unordered_set>

#include "array/kept_view.hpp"
#include "nxa/move.hpp"
#include "support/catch.hpp"
#include "support/random.hpp"

namespace nxa {
namespace {

using Positions = std::vector<std::int64_t>;

/// The position of each element, in C order.
Positions positions_of(const Layout& layout) {
  Positions positions;
  for_each_index(layout.shape(), [&](const Dims& index) {
    positions.push_back(layout.offset() + dot(index, layout.strides()));
  });
  return positions;
}

/// A small layout, at times empty, that is dense in some order but for a few arbitrary strides.
Layout random_layout(test::Random& random) {
  const Dims shape = random.shape(4, 4, random.one_in(10) ? 0 : 1);
  const int rank = shape.size();
  Dims strides = dense_strides(shape, random.one_in(2) ? all_axes(rank) : random.permutation(rank));
  for (std::int64_t& stride : strides) {
    if (random.one_in(4)) stride = random.integer(-8, 8);
  }
  return {shape, strides, random.integer(96, 104)};
}

constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();

/// Calls `check(random, layout)` on many random layouts.
template <class Check>
void for_random_layouts(Check check) {
  for (int seed = 0; seed < 1500; ++seed) {
    test::Random random(seed);
    const Layout layout = random_layout(random);
    CAPTURE(seed, layout.shape(), layout.strides(), layout.offset());
    check(random, layout);
  }
}

/// Whether some strides give these positions under `shape`.
bool is_strided(const Positions& positions, const Dims& shape) {
  if (positions.empty()) return true;
  Dims strides = c_strides(shape);
  for (int axis = 0; axis < shape.size(); ++axis) {
    strides[axis] = shape[axis] > 1 ? positions[strides[axis]] - positions[0] : 0;
  }
  bool strided = true;
  std::size_t k = 0;
  for_each_index(shape, [&](const Dims& index) {
    strided &= positions[k++] == positions[0] + dot(index, strides);
  });
  return strided;
}

/// Checks that element `index` of the moved layout is element `old_index(index)` of the old one.
template <class OldIndex>
void check_move(const Layout& layout, const Move& move, const Dims& shape, OldIndex old_index) {
  REQUIRE(shape_after(layout.shape(), move) == shape);
  const Layout moved = layout_after(layout, move).value();
  REQUIRE(moved.shape() == shape);
  Positions expected;
  for_each_index(shape,
                 [&](const Dims& index) { expected.push_back(layout.position(old_index(index))); });
  REQUIRE(positions_of(moved) == expected);
}

TEST_CASE("a layout's properties agree with its positions", "[layout]") {
  for_random_layouts([](test::Random&, const Layout& layout) {
    const Positions positions = positions_of(layout);
    const std::set<std::int64_t> reached(positions.begin(), positions.end());
    REQUIRE(layout.size() == std::ssize(positions));
    REQUIRE(layout.span() ==
            (reached.empty() ? Span{} : Span{*reached.begin(), *reached.rbegin() + 1}));
    const auto jumps = [](std::int64_t a, std::int64_t b) { return b != a + 1; };
    REQUIRE(layout.contiguous() ==
            (std::ranges::adjacent_find(positions, jumps) == positions.end()));
    if (layout.distinct()) REQUIRE(reached.size() == positions.size());
    if (layout.contiguous()) REQUIRE(layout.distinct());
  });
}

TEST_CASE("distinct needs each stride to pass the reach of the smaller ones", "[layout]") {
  CHECK(Layout({2, 3}, {1, -2}, 4).distinct());
  CHECK(Layout({0, 3}, {0, 0}).distinct());
  CHECK_FALSE(Layout({2, 3}, {0, 1}).distinct());
  CHECK_FALSE(Layout({2, 3}, {2, 1}).distinct());
  CHECK_FALSE(Layout({2, 3}, {3, 2}).distinct());  // Interleaved, though none is reached twice.
}

TEST_CASE("layouts that map indices alike are equal, and hash alike", "[layout]") {
  const std::hash<Layout> hash;
  CHECK(Layout({2, 1}, {1, huge}, 5).strides() == Dims{1, 0});
  CHECK(Layout({2, 0}, {-7, 9}, -5) == Layout({2, 0}, {0, 0}, 0));
  CHECK(hash(Layout({1, 3}, {99, 1})) == hash(Layout(Dims{1, 3})));
  CHECK(Layout(Dims{}) == Layout());

  std::unordered_set<Layout> layouts;
  std::set<std::size_t> hashes;
  for_random_layouts([&](test::Random&, const Layout& layout) {
    layouts.insert(layout);
    hashes.insert(hash(layout));
  });
  CHECK(hashes.size() == layouts.size());
}

TEST_CASE("a layout past the limits is refused before arithmetic overflows", "[layout]") {
  constexpr std::int64_t half = max_elements / 2;
  CHECK(Layout(Dims{2, half}).span().hi == max_elements);
  CHECK(Layout(Dims::filled(max_rank, 1)).size() == 1);
  CHECK_ERROR(Layout(Dims::filled(max_rank + 1, 1)), "rank 33");
  CHECK_ERROR(Layout(Dims{2, half + 1}), "axis 1");
  CHECK_ERROR(Layout(Dims{0, half, huge}), "axis 2");
  CHECK_ERROR(Layout(Dims{3, -1}), "axis 1");
  CHECK_ERROR(Layout({2, 2}, {half, half}), "axis 1");
  CHECK_ERROR(Layout({3}, {huge}), "axis 0");
  CHECK_ERROR(Layout({3}, {-huge - 1}, 9), "negative position");
  CHECK_ERROR(Layout({3}, {-1}, 1), "negative position");
  CHECK_ERROR(Layout({1}, {0}, max_elements), "offset");
  CHECK_ERROR(Layout({2, 2}, {1}), "needs 2 strides");
  CHECK_ERROR(Layout(Dims{2, 2}).position({0, 2}), "axis 1");
  CHECK_ERROR(Layout(Dims{2, 2}).position({0}), "rank");
}

TEST_CASE("Dims holds eight items in itself, and more elsewhere", "[layout]") {
  const auto is_inline = [](const Dims& dims) {
    const auto distance =
        reinterpret_cast<std::uintptr_t>(dims.data()) - reinterpret_cast<std::uintptr_t>(&dims);
    return distance < sizeof dims;
  };
  const Layout layout = layout_after(Layout(Dims::filled(8, 2)), Permute{all_axes(8)}).value();
  CHECK(is_inline(layout.shape()));
  CHECK(is_inline(layout.strides()));

  Dims dims = all_axes(8);
  dims.insert(0, -1);
  CHECK(dims == Dims{-1, 0, 1, 2, 3, 4, 5, 6, 7});
  while (dims.size() > 1) dims.erase(0);
  CHECK(dims == Dims{7});
  dims.pop_back();
  CHECK(dims.empty());
}

TEST_CASE("coalesce keeps C order, and leaves nothing to merge", "[layout]") {
  for_random_layouts([](test::Random&, const Layout& layout) {
    const std::array both{layout, Layout(layout.shape())};
    const std::vector<Layout> merged = coalesce(both);
    REQUIRE(positions_of(merged[0]) == positions_of(both[0]));
    REQUIRE(merged[1] == Layout(merged[0].shape()));
    REQUIRE(merged[0].rank() >= 1);
    const Dims& strides = merged[0].strides();
    for (int axis = 1; axis < strides.size(); ++axis) {
      REQUIRE(strides[axis - 1] != strides[axis] * merged[0].shape()[axis]);
    }
  });
  CHECK(coalesce(std::array{Layout(Dims{2, 3}), Layout({2, 3}, {1, 2})})[0].rank() == 2);
  CHECK_ERROR(coalesce(std::array{Layout(Dims{2}), Layout(Dims{3})}), "differ");
}

TEST_CASE("a reshape is a view exactly when strides can express it", "[move]") {
  for_random_layouts([](test::Random& random, const Layout& layout) {
    Dims shape = Dims::filled(static_cast<int>(random.integer(1, 4)), 1);
    std::int64_t left = layout.size();
    for (const int prime : {2, 3}) {
      for (; left > 0 && left % prime == 0; left /= prime) {
        shape[random.integer(0, shape.size() - 1)] *= prime;
      }
    }
    shape[0] *= left;
    CAPTURE(shape);
    const std::optional<Layout> view = layout_after(layout, Reshape{shape});
    REQUIRE(view.has_value() == is_strided(positions_of(layout), shape));
    if (view) REQUIRE((view->shape() == shape && positions_of(*view) == positions_of(layout)));
  });
}

TEST_CASE("a broadcast repeats elements", "[move]") {
  for_random_layouts([](test::Random& random, const Layout& layout) {
    Dims shape = random.shape(2, 3);
    const int added = shape.size();
    for (const auto extent : layout.shape()) {
      shape.push_back(extent == 1 ? random.integer(0, 3) : extent);
    }
    check_move(layout, Broadcast{shape}, shape, [&](const Dims& index) {
      Dims old(index.begin() + added, index.end());
      for (int axis = 0; axis < old.size(); ++axis) old[axis] %= layout.shape()[axis];
      return old;
    });
  });
}

TEST_CASE("a permute reorders axes", "[move]") {
  for_random_layouts([](test::Random& random, const Layout& layout) {
    const Dims axes = random.permutation(layout.rank());
    check_move(layout, Permute{axes}, pick(layout.shape(), axes), [&](const Dims& index) {
      Dims old = index;
      for (int k = 0; k < axes.size(); ++k) old[axes[k]] = index[k];
      return old;
    });
  });
}

TEST_CASE("a slice takes the elements that it names, if all exist", "[move]") {
  for_random_layouts([](test::Random& random, const Layout& layout) {
    Slice slice;
    bool exists = true;
    for (const std::int64_t extent : layout.shape()) {
      slice.start.push_back(random.one_in(8) ? -1 : random.integer(0, extent / 2));
      slice.count.push_back(random.integer(random.one_in(8) ? 0 : 1, extent / 2 + 1));
      slice.step.push_back(random.choice(std::array{-2, -1, 1, 1, 2}));
      for (int i = 0; i < slice.count.back(); ++i) {
        const std::int64_t old = slice.start.back() + i * slice.step.back();
        exists &= old >= 0 && old < extent;
      }
    }
    if (!exists) {
      CHECK_ERROR(layout_after(layout, slice), "slice: axis");
      return;
    }
    check_move(layout, slice, slice.count, [&](Dims index) {
      for (int k = 0; k < index.size(); ++k) index[k] = slice.start[k] + index[k] * slice.step[k];
      return index;
    });
  });
}

TEST_CASE("a window slides as far as it fits", "[move]") {
  for_random_layouts([](test::Random& random, const Layout& layout) {
    Window window;
    Dims shape = layout.shape();
    for (int axis = 0; axis < layout.rank(); ++axis) {
      if (random.one_in(2)) continue;
      window.axes.push_back(axis);
      for (Dims* dims : {&window.size, &window.step, &window.dilation}) {
        dims->push_back(random.integer(1, 2));
      }
      const std::int64_t reach = (window.size.back() - 1) * window.dilation.back();
      shape[axis] = 0;
      while (shape[axis] * window.step.back() + reach < layout.shape()[axis]) ++shape[axis];
      shape.push_back(window.size.back());
    }
    check_move(layout, window, shape, [&](const Dims& index) {
      Dims old(index.begin(), index.begin() + layout.rank());
      for (int k = 0; k < window.axes.size(); ++k) {
        std::int64_t& coordinate = old[window.axes[k]];
        coordinate = coordinate * window.step[k] + index[layout.rank() + k] * window.dilation[k];
      }
      return old;
    });
  });
}

TEST_CASE("a bad move names the axis and the numbers", "[move]") {
  const Dims shape{2, 3};
  CHECK_ERROR(shape_after(shape, Reshape{{4}}), "has 6 elements");
  CHECK_ERROR(shape_after(shape, Reshape{{-2, -3}}), "negative");
  CHECK_ERROR(shape_after(shape, Broadcast{{2, 6}}), "axis 1");
  CHECK_ERROR(shape_after(shape, Broadcast{{3}}), "more axes");
  CHECK_ERROR(shape_after(shape, Broadcast{{max_elements, 2, 3}}), "limit");
  CHECK_ERROR(shape_after(shape, Permute{{0}}), "got 1 axes");
  CHECK_ERROR(shape_after(shape, Permute{{1, 1}}), "axis 0");
  CHECK_ERROR(shape_after(shape, Slice{{0, 0}, {1, 1}, {1, 0}}), "axis 1");
  CHECK_ERROR(shape_after(shape, Slice{{0, 0}, {1, huge}, {1, huge}}), "axis 1");
  CHECK_ERROR(shape_after(shape, Slice{{0, 0}, {-1, 1}, {1, 1}}), "axis 0");
  CHECK_ERROR(shape_after(shape, Window{{2}, {1}, {1}, {1}}), "no axis 2");
  CHECK_ERROR(shape_after(shape, Window{{1, 0}, {1, 1}, {1, 1}, {1, 1}}), "must increase");
  CHECK_ERROR(shape_after(shape, Window{{0}, {1}, {0}, {1}}), "at least 1");
}

TEST_CASE("a step that is never taken may be of any size", "[move]") {
  const Layout layout(Dims{2, 3});
  CHECK(layout_after(layout, Slice{{1, 0}, {1, 3}, {-huge - 1, 1}}) == Layout({1, 3}, {0, 1}, 3));
  CHECK(layout_after(layout, Slice{{huge, 0}, {0, 3}, {1, 1}}) == Layout(Dims{0, 3}));
  CHECK(layout_after(layout, Window{{0}, {1}, {huge}, {huge}}) == Layout(Dims{1, 3, 1}));
  CHECK(layout_after(layout, Window{{0}, {3}, {1}, {huge}}) == Layout(Dims{0, 3, 3}));
}

/// The positions of the `parts` narrower elements in each of `wide`.
Positions split(const Positions& wide, int parts) {
  Positions narrow;
  for (const std::int64_t position : wide) {
    for (int part = 0; part < parts; ++part) narrow.push_back(position * parts + part);
  }
  return narrow;
}

TEST_CASE("a bitcast to a narrower dtype splits elements, and one back joins them", "[move]") {
  for_random_layouts([](test::Random& random, const Layout& layout) {
    const Dtype wide = random.choice(std::array{Dtype::float32, Dtype::int16});
    const Dtype narrow = random.choice(std::array{Dtype::uint8, Dtype::int4});
    const Layout parts = layout_after_bitcast(layout, wide, narrow).value();
    REQUIRE(positions_of(parts) == split(positions_of(layout), bits_of(wide) / bits_of(narrow)));
    REQUIRE(layout_after_bitcast(parts, narrow, wide) == layout);
    REQUIRE(layout_after_bitcast(layout, Dtype::float32, Dtype::int32) == layout);
  });
}

TEST_CASE("a bitcast to a wider dtype is a view when the parts lie together, aligned", "[move]") {
  for_random_layouts([](test::Random&, const Layout& layout) {
    if (layout.rank() == 0 || layout.shape().back() != 2) {
      CHECK_ERROR(layout_after_bitcast(layout, Dtype::int8, Dtype::int16), "extent 2");
      return;
    }
    const Positions narrow = positions_of(layout);
    Positions wide;
    for (std::size_t i = 0; i < narrow.size(); i += 2) wide.push_back(narrow[i] / 2);
    const std::optional<Layout> view = layout_after_bitcast(layout, Dtype::int8, Dtype::int16);
    REQUIRE(view.has_value() == (split(wide, 2) == narrow));
    if (view) REQUIRE(positions_of(*view) == wide);
  });
  CHECK_ERROR(shape_after_bitcast(Dims::filled(max_rank, 1), Dtype::int16, Dtype::int8), "rank 33");
}

TEST_CASE("a view is kept by its span, or else packed", "[kept_view]") {
  const auto kept = [](const Layout& layout, Dtype dtype = Dtype::float32) {
    return keep_view(layout, dtype).layout;
  };
  CHECK(kept(Layout({3, 2}, {1, 3}, 7)) == Layout({3, 2}, {1, 3}));
  CHECK(kept(Layout({9, 2}, {0, -1}, 7)) == Layout({9, 2}, {0, -1}, 1));
  CHECK(kept(Layout({4, 3}, {1, 1})) == Layout({4, 3}, {1, 1}));
  CHECK(kept(Layout({3, 2}, {2, 2})) == Layout({3, 2}, {2, 1}));
  CHECK(kept(Layout({2, 9, 3}, {-2, 0, 10}, 2)) == Layout({2, 9, 3}, {-1, 0, 2}, 1));
  CHECK(kept(Layout({3}, {1}, 5), Dtype::int4) == Layout({3}, {1}, 1));
  CHECK(kept(Layout({2}, {1}, 5), Dtype::int4) == Layout({2}, {1}));
  CHECK(kept(Layout({3}, {2}, 9), Dtype::bit) == Layout({3}, {2}, 1));
}

TEST_CASE("a kept view has the same elements, in no more bytes", "[kept_view]") {
  for_random_layouts([](test::Random& random, const Layout& layout) {
    const Dtype dtype = random.choice(std::array{Dtype::int16, Dtype::int4, Dtype::bit});
    const KeptView kept = keep_view(layout, dtype);
    const Positions copy =
        positions_of(kept.span ? Layout({kept.span->hi - kept.span->lo}, {1}, kept.span->lo)
                               : *layout_after(*layout_after(layout, kept.slice), kept.permute));
    Positions seen = positions_of(kept.layout);
    for (std::int64_t& position : seen) position = copy.at(position);
    REQUIRE(seen == positions_of(layout));
    REQUIRE(kept.layout.span().hi == std::ssize(copy));
    REQUIRE(packed_bytes(dtype, std::ssize(copy)) <= packed_bytes(dtype, layout.size()));
  });
}

}  // namespace
}  // namespace nxa
