// The operations on expressions. Each means what it does in a pipeline: operands promote and
// broadcast as in NumPy 2, and axes may be negative. Each throws Error, naming itself and
// the numbers, if its operands' dtypes or shapes do not fit.
//
// Those that take Options evaluate an operand at once, since its values decide their shape. The
// others read no element but those of coordinates, and the labels by which they group.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "nxa/expr.hpp"

namespace nxa {

// Views.

/// Python's `start:stop:step`.
struct Range {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

/// Python's `...`: as many whole axes as the other subscripts leave.
struct Ellipsis {};

/// Python's `None`: a new axis of extent 1.
struct NewAxis {};

using Subscript = std::variant<std::int64_t, Range, Ellipsis, NewAxis>;

/// NumPy's basic indexing: `a[0, ::2]` is `subscript(a, {0, Range{.step = 2}})`.
[[nodiscard]] Expr subscript(const Expr& a, const std::vector<Subscript>& subscripts);

/// One extent may be -1.
[[nodiscard]] Expr reshape(const Expr& a, const Dims& shape);
[[nodiscard]] Expr flatten(const Expr& a);
[[nodiscard]] Expr permute(const Expr& a, const Dims& axes);

/// Reverses the order of the axes.
[[nodiscard]] Expr transpose(const Expr& a);
[[nodiscard]] Expr broadcast(const Expr& a, const Dims& shape);

/// Without `axes`, these two take all that apply.
[[nodiscard]] Expr flip(const Expr& a);
[[nodiscard]] Expr flip(const Expr& a, const Dims& axes);
[[nodiscard]] Expr squeeze(const Expr& a);
[[nodiscard]] Expr squeeze(const Expr& a, const Dims& axes);

/// `axes` are those of the result.
[[nodiscard]] Expr unsqueeze(const Expr& a, const Dims& axes);

struct WindowOptions {
  std::optional<Dims> axes = {};  ///< Increasing; by default the last ones.
  Dims step = {1};                ///< One for each axis, or one for all.
  Dims dilation = {1};            ///< Likewise.
};

/// The Window move.
[[nodiscard]] Expr window(const Expr& a, const Dims& size, const WindowOptions& options = {});

/// An einops pattern: `rearrange(a, "(h p) w -> h w p", {{"p", 2}})`.
[[nodiscard]] Expr rearrange(const Expr& a, std::string_view pattern,
                             const std::map<std::string, std::int64_t>& extents = {});

/// The same bits as another dtype, under the shape that shape_after_bitcast gives.
[[nodiscard]] Expr bitcast(const Expr& a, Dtype dtype);
[[nodiscard]] Expr real(const Expr& a);
[[nodiscard]] Expr imag(const Expr& a);

// Labels.

/// `a` without axis names, coordinates, attributes or mask.
[[nodiscard]] Expr bare(const Expr& a);

/// The number of the axis of this name. Throws Error, which lists the names, if there is none.
[[nodiscard]] std::int64_t axis_named(const Expr& a, std::string_view name);

/// Subscripts for `a` that take these along the axes of their names, and the others whole.
[[nodiscard]] std::vector<Subscript> by_name(const Expr& a,
                                             const std::map<std::string, Subscript>& subscripts);

/// A number, or for a time an ISO date. A partial date, such as "2020-07", is its whole period.
using Label = std::variant<std::int64_t, double, std::string>;

/// Includes both ends.
struct LabelRange {
  std::optional<Label> low = {};
  std::optional<Label> high = {};
};

/// One label removes its axis, and a list or a range keeps it. An array puts its own axes there.
using Labelling = std::variant<Label, std::vector<Label>, LabelRange, Expr>;

enum class Matching { exact, nearest };

/// Selects by the labels of named axes, and reads those. Longitudes wrap around. Throws Error,
/// which shows what is near, if a label is absent or a range holds none.
[[nodiscard]] Expr sel(const Expr& a, const std::map<std::string, Labelling>& labels,
                       Matching matching = Matching::exact);

/// The coordinate of this name, with the labels of its own axes. Throws Error if there is none.
[[nodiscard]] Expr coordinate(const Expr& a, std::string_view name);

/// With `values` as that coordinate; without it if there are none. Their axes are told by name.
[[nodiscard]] Expr with_coordinate(const Expr& a, const std::string& name,
                                   const std::optional<Expr>& values);

/// Gives each axis a name.
[[nodiscard]] Expr name_axes(const Expr& a, const std::vector<std::string>& names);

/// Renames axes and coordinates, from each key to its value.
[[nodiscard]] Expr rename(const Expr& a, const std::map<std::string, std::string>& names);

/// Seasons are 1 to 4, from December to February on. Days count from 1, and hours from 0.
enum class TimePart { year, month, day, hour, dayofyear, season };

/// That part of each time, as int64, in the array's calendar. Throws Error unless the array has
/// units such as "hours since 1900-01-01". A value that is neither missing nor a date fails the
/// evaluation.
[[nodiscard]] Expr time_part(const Expr& a, TimePart part);

// Storage.

/// Rounds each value once. An error or warning about lost range comes during the evaluation.
[[nodiscard]] Expr cast(const Expr& a, Dtype dtype, Overflow overflow = Overflow::error);
[[nodiscard]] Expr contiguous(const Expr& a);

/// Later operations run on `device`, an id as nxa::Device takes it; host operands join them there.
[[nodiscard]] Expr to(const Expr& a, std::string_view device);

// Elementwise, with one operand.

[[nodiscard]] Expr operator+(const Expr& a);
[[nodiscard]] Expr operator-(const Expr& a);
[[nodiscard]] Expr abs(const Expr& a);
[[nodiscard]] Expr sign(const Expr& a);
[[nodiscard]] Expr recip(const Expr& a);
[[nodiscard]] Expr sqrt(const Expr& a);
[[nodiscard]] Expr exp(const Expr& a);
[[nodiscard]] Expr exp2(const Expr& a);
[[nodiscard]] Expr log(const Expr& a);
[[nodiscard]] Expr log2(const Expr& a);
[[nodiscard]] Expr log10(const Expr& a);
[[nodiscard]] Expr sin(const Expr& a);
[[nodiscard]] Expr cos(const Expr& a);
[[nodiscard]] Expr tan(const Expr& a);
[[nodiscard]] Expr tanh(const Expr& a);
[[nodiscard]] Expr sinh(const Expr& a);
[[nodiscard]] Expr cosh(const Expr& a);
[[nodiscard]] Expr asin(const Expr& a);
[[nodiscard]] Expr acos(const Expr& a);
[[nodiscard]] Expr atan(const Expr& a);
[[nodiscard]] Expr log1p(const Expr& a);
[[nodiscard]] Expr expm1(const Expr& a);
[[nodiscard]] Expr erf(const Expr& a);
[[nodiscard]] Expr sigmoid(const Expr& a);
[[nodiscard]] Expr radians(const Expr& a);
[[nodiscard]] Expr degrees(const Expr& a);
[[nodiscard]] Expr floor(const Expr& a);
[[nodiscard]] Expr ceil(const Expr& a);
[[nodiscard]] Expr trunc(const Expr& a);

/// Ties go to even.
[[nodiscard]] Expr round(const Expr& a);
[[nodiscard]] Expr isnan(const Expr& a);
[[nodiscard]] Expr isinf(const Expr& a);
[[nodiscard]] Expr isfinite(const Expr& a);
[[nodiscard]] Expr conj(const Expr& a);
[[nodiscard]] Expr angle(const Expr& a);

/// With `nan` in place of each NaN or missing value. The result is not masked.
[[nodiscard]] Expr nan_to_num(const Expr& a, const Expr& nan = 0);

// Arithmetic. Integers wrap, and an integer divided by 0 gives 0.

[[nodiscard]] Expr operator+(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator-(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator*(const Expr& a, const Expr& b);

/// True division: integers give float64.
[[nodiscard]] Expr operator/(const Expr& a, const Expr& b);
[[nodiscard]] Expr pow(const Expr& a, const Expr& b);

/// The quotient rounded down, and its remainder, as in Python.
[[nodiscard]] Expr floordiv(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator%(const Expr& a, const Expr& b);

/// The quotient rounded toward zero, and its remainder, as in C.
[[nodiscard]] Expr idiv(const Expr& a, const Expr& b);
[[nodiscard]] Expr fmod(const Expr& a, const Expr& b);

/// NaN wins, and -0 is below +0.
[[nodiscard]] Expr maximum(const Expr& a, const Expr& b);
[[nodiscard]] Expr minimum(const Expr& a, const Expr& b);
[[nodiscard]] Expr atan2(const Expr& a, const Expr& b);

/// `sqrt(a * a + b * b)`, without overflow or underflow on the way.
[[nodiscard]] Expr hypot(const Expr& a, const Expr& b);
[[nodiscard]] Expr copysign(const Expr& a, const Expr& b);

// Comparisons give bool. Integers compare by value, whatever their dtypes.

[[nodiscard]] Expr operator==(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator!=(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator<(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator<=(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator>(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator>=(const Expr& a, const Expr& b);

// Booleans only.

[[nodiscard]] Expr operator!(const Expr& a);
[[nodiscard]] Expr logical_and(const Expr& a, const Expr& b);
[[nodiscard]] Expr logical_or(const Expr& a, const Expr& b);
[[nodiscard]] Expr logical_xor(const Expr& a, const Expr& b);

// Integers and booleans.

[[nodiscard]] Expr operator~(const Expr& a);
[[nodiscard]] Expr operator&(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator|(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator^(const Expr& a, const Expr& b);

/// A negative count, or one of the width or more, shifts every bit out.
[[nodiscard]] Expr operator<<(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator>>(const Expr& a, const Expr& b);

// Three operands.

/// `a` where `condition` is not zero, else `b`.
[[nodiscard]] Expr where(const Expr& condition, const Expr& a, const Expr& b);

/// `minimum(maximum(a, low), high)`. A bound may be left out, as in `clip(a, {}, 9)`, and a weak
/// one may lie outside an integer dtype's range.
[[nodiscard]] Expr clip(const Expr& a, const std::optional<Expr>& low,
                        const std::optional<Expr>& high);

// Reductions: `sum(a, {.axes = Dims{0}, .keepdims = true})`.

/// A length of time. Only hours and days take a count, and then start at the earliest time's
/// midnight.
struct Period {
  TimePart part = TimePart::day;  ///< Any but dayofyear.
  std::int64_t count = 1;
};

/// "day", "season" or "6 hours". Throws Error for anything else.
[[nodiscard]] Period parse_period(std::string_view text);

/// An option that a reduction does not take must keep its default.
struct ReduceOptions {
  std::optional<Dims> axes = {};    ///< All by default; empty is none. argmax, argmin: one or all.
  bool keepdims = false;            ///< Leave the reduced axes in, with extent 1.
  std::optional<bool> skipna = {};  ///< Ignore NaN; by default, if the array is masked.
  double ddof = 0;                  ///< Only var and stddev: they divide by the count less this.

  /// Groups one of the axes: that of time, or the one along which this array of rank 1 lies. An
  /// axis of the sorted distinct labels takes its place, and elements without a label are left out.
  /// With `keepdims`, the axis stays, and each element gets its group's value.
  std::optional<std::variant<TimePart, Expr>> by = {};

  /// Reduces runs: each period that has data along the axis of time, labelled by its start; or this
  /// many elements along each of the axes, labelled by their mean. `keepdims` is as for `by`.
  std::optional<std::variant<Period, std::int64_t>> every = {};

  /// Only sum, mean, var and stddev. They broadcast to the array, and a missing one fails the
  /// evaluation. Their sum over the values that are not skipped takes the place of the count.
  std::optional<Expr> weights = {};
};

[[nodiscard]] Expr sum(const Expr& a, const ReduceOptions& options = {});
[[nodiscard]] Expr prod(const Expr& a, const ReduceOptions& options = {});
[[nodiscard]] Expr mean(const Expr& a, const ReduceOptions& options = {});
[[nodiscard]] Expr var(const Expr& a, const ReduceOptions& options = {});
[[nodiscard]] Expr stddev(const Expr& a, const ReduceOptions& options = {});
[[nodiscard]] Expr max(const Expr& a, const ReduceOptions& options = {});
[[nodiscard]] Expr min(const Expr& a, const ReduceOptions& options = {});
[[nodiscard]] Expr any(const Expr& a, const ReduceOptions& options = {});
[[nodiscard]] Expr all(const Expr& a, const ReduceOptions& options = {});

/// How many values are neither NaN nor missing.
[[nodiscard]] Expr count(const Expr& a, const ReduceOptions& options = {});

/// The Euclidean norm, and `log(sum(exp(a)))`. Neither overflows on the way.
[[nodiscard]] Expr norm(const Expr& a, const ReduceOptions& options = {});
[[nodiscard]] Expr logsumexp(const Expr& a, const ReduceOptions& options = {});

/// Exact, with linear interpolation. Several `q` add a first axis, "quantile", which they label.
[[nodiscard]] Expr median(const Expr& a, const ReduceOptions& options = {});
[[nodiscard]] Expr quantile(const Expr& a, double q, const ReduceOptions& options = {});
[[nodiscard]] Expr quantiles(const Expr& a, const std::vector<double>& q,
                             const ReduceOptions& options = {});

/// The number, in C order, of the first extreme or the first NaN.
[[nodiscard]] Expr argmax(const Expr& a, const ReduceOptions& options = {});
[[nodiscard]] Expr argmin(const Expr& a, const ReduceOptions& options = {});

/// Without an axis, these two flatten.
[[nodiscard]] Expr cumsum(const Expr& a, std::optional<std::int64_t> axis = {});
[[nodiscard]] Expr cumprod(const Expr& a, std::optional<std::int64_t> axis = {});

/// `exp(a)`, scaled to add up to 1 along the axis.
[[nodiscard]] Expr softmax(const Expr& a, std::int64_t axis = -1);

/// Each element less the one before it; for booleans, whether they differ.
[[nodiscard]] Expr diff(const Expr& a, std::int64_t axis = -1);

// Ordering and counting, for real values. NaN and missing values go last in both directions.

struct SortOptions {
  std::int64_t axis = -1;
  bool descending = false;
};

/// Of equal values, argsort puts the earliest first.
[[nodiscard]] Expr sort(const Expr& a, const SortOptions& options = {});
[[nodiscard]] Expr argsort(const Expr& a, const SortOptions& options = {});

struct TopkOptions {
  std::int64_t axis = -1;
  bool smallest = false;
};

/// The first `k` of a sort, which is descending unless the smallest are wanted.
[[nodiscard]] Expr topk(const Expr& a, std::int64_t k, const TopkOptions& options = {});
[[nodiscard]] Expr argtopk(const Expr& a, std::int64_t k, const TopkOptions& options = {});

enum class SearchSide { left, right };

/// Where each of `values` would go in `a`, which has one axis. Unless that is sorted, the
/// evaluation fails.
[[nodiscard]] Expr searchsorted(const Expr& a, const Expr& values,
                                SearchSide side = SearchSide::left);

/// The different values, sorted, with at most one NaN.
[[nodiscard]] Expr unique(const Expr& a, const Options& options = {});

/// How often each integer from 0 on occurs. A negative one is an error.
[[nodiscard]] Expr bincount(const Expr& a, std::int64_t minlength = 0, const Options& options = {});

struct HistogramOptions {
  std::variant<std::int64_t, Expr> bins = 10;  ///< How many of one width, or all their edges.
  std::optional<Expr> range = {};              ///< Two numbers; by default the values' extremes.
};

/// Counts, along an axis "bin" that the left edges label. Only the last bin holds its right edge.
[[nodiscard]] Expr histogram(const Expr& a, const HistogramOptions& options = {});

// Masks are booleans. One covers as many axes as it has, from `axis` on, and is false where it is
// missing.

/// `a[mask]`: the covered axes become one, which holds what the mask selects in C order.
[[nodiscard]] Expr compress(const Expr& a, const Expr& mask, std::int64_t axis = 0,
                            const Options& options = {});

/// `a[mask] = value`, where the value is broadcast to all of `a`, and cast.
[[nodiscard]] Expr assign_where(const Expr& a, const Expr& mask, const Expr& value,
                                std::int64_t axis = 0);

/// The indices of the values that are not zero, one to a row.
[[nodiscard]] Expr argwhere(const Expr& a, const Options& options = {});

// Assembly and indexing. Indices are integers, and may be negative. One that is out of range fails
// the evaluation.

/// All of `a`, with `value` broadcast and cast into the part that the subscripts name.
[[nodiscard]] Expr assign(const Expr& a, const std::vector<Subscript>& subscripts,
                          const Expr& value);

/// These two join along an existing axis and a new one. Dtypes promote.
[[nodiscard]] Expr cat(const std::vector<Expr>& arrays, std::int64_t axis = 0);
[[nodiscard]] Expr stack(const std::vector<Expr>& arrays, std::int64_t axis = 0);

/// Without an axis, these two go by C order: roll keeps the shape, and repeat flattens.
[[nodiscard]] Expr roll(const Expr& a, std::int64_t shift, std::optional<std::int64_t> axis = {});
[[nodiscard]] Expr repeat(const Expr& a, std::int64_t count, std::optional<std::int64_t> axis = {});

/// So many copies of `a` along each of the last axes.
[[nodiscard]] Expr tile(const Expr& a, const Dims& counts);

struct Margin {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

/// Adds a margin to each axis, filled with `value`, which has rank 0.
[[nodiscard]] Expr pad(const Expr& a, const std::vector<Margin>& widths, const Expr& value = 0);

/// The slices of `a` at `indices`, whose axes take the place of `axis`.
[[nodiscard]] Expr take(const Expr& a, const Expr& indices, std::int64_t axis = 0);

/// For axis 0, `out[i, j] = a[indices[i, j], j]`. The other extents of the indices are at most a's.
[[nodiscard]] Expr gather(const Expr& a, const Expr& indices, std::int64_t axis = 0);

struct ScatterOptions {
  std::int64_t axis = 0;
  bool add = false;  ///< Add every update, instead of setting the last one for each element.
};

/// The inverse of gather, on a copy of `a`. The updates are broadcast and cast to fit.
[[nodiscard]] Expr scatter(const Expr& a, const Expr& indices, const Expr& updates,
                           const ScatterOptions& options = {});

struct PatchOptions {
  Dims step = {1};               ///< One for each spatial axis, or one for all.
  Dims dilation = {1};           ///< Likewise.
  std::vector<Margin> pad = {};  ///< Of zeros: one for each spatial axis, or none.
};

/// im2col: from `[batch..., C, spatial...]` to `[batch..., C * prod(size), patches]`.
[[nodiscard]] Expr unfold(const Expr& a, const Dims& size, const PatchOptions& options = {});

/// col2im, the adjoint of unfold, to the spatial shape `output`. Overlaps add.
[[nodiscard]] Expr fold(const Expr& a, const Dims& size, const Dims& output,
                        const PatchOptions& options = {});

// Linear algebra.

/// `a @ b`: the products over the last two axes, while the others broadcast. A vector is a row on
/// the left and a column on the right. Large products of floats load OpenBLAS if it is installed,
/// and set it to one thread for the whole process.
[[nodiscard]] Expr matmul(const Expr& a, const Expr& b);

// Random numbers. An element depends only on the seed and on its index in C order.

/// In [0, 1). These two give float32 or float64.
[[nodiscard]] Expr uniform(const Dims& shape, std::uint64_t seed = 0, Dtype dtype = Dtype::float32);
[[nodiscard]] Expr normal(const Dims& shape, std::uint64_t seed = 0, Dtype dtype = Dtype::float32);

/// The integers below `n`, as argsort orders `uniform({n}, seed, Dtype::float64)`.
[[nodiscard]] Expr permutation(std::int64_t n, std::uint64_t seed = 0);

/// Threefry-2x32 with 20 rounds, on int32 or uint32 pairs along the last axis. The result has the
/// counter's dtype.
[[nodiscard]] Expr threefry(const Expr& counter, const Expr& key);

// Sources.

[[nodiscard]] Expr zeros(const Dims& shape, Dtype dtype = Dtype::float32);
[[nodiscard]] Expr ones(const Dims& shape, Dtype dtype = Dtype::float32);

/// `value`, broadcast; of its own dtype by default.
[[nodiscard]] Expr full(const Dims& shape, const Expr& value, std::optional<Dtype> dtype = {});

/// From `start` up to, but without, `stop`. The three are C++ numbers. The dtype is by default
/// float64 if one of them is a float, else int64.
[[nodiscard]] Expr arange(const Expr& start, const Expr& stop, const Expr& step = 1,
                          std::optional<Dtype> dtype = {});

}  // namespace nxa
