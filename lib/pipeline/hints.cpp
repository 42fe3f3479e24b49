#include "pipeline/hints.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "pipeline/terms.hpp"

namespace nxa::pipeline {
namespace {

/// A name from NumPy, PyTorch or xarray.
struct ForeignName {
  std::string_view theirs;
  std::string_view ours;
};

// clang-format off
constexpr ForeignName synonyms[] = {
    {"T", "transpose"}, {"absolute", "abs"}, {"amax", "max"}, {"amin", "min"}, {"arccos", "acos"},
    {"arcsin", "asin"}, {"arctan", "atan"}, {"arctan2", "atan2"}, {"astype", "cast"},
    {"average", "mean"}, {"bitwise_and", "bitand"}, {"bitwise_not", "bitnot"},
    {"bitwise_or", "bitor"}, {"bitwise_xor", "bitxor"}, {"broadcast_to", "broadcast"},
    {"clamp", "clip"}, {"col2im", "fold"}, {"concat", "cat"}, {"concatenate", "cat"},
    {"conjugate", "conj"}, {"deg2rad", "radians"}, {"divide", "div"}, {"dot", "matmul"},
    {"expand_dims", "unsqueeze"}, {"expit", "sigmoid"}, {"fabs", "abs"}, {"fix", "trunc"},
    {"floor_divide", "floordiv"}, {"histc", "histogram"}, {"im2col", "unfold"},
    {"index_select", "take"}, {"invert", "bitnot"}, {"isnull", "isnan"}, {"ln", "log"},
    {"logical_and", "and"}, {"logical_not", "not"}, {"logical_or", "or"}, {"logical_xor", "xor"},
    {"mm", "matmul"}, {"moveaxis", "permute"}, {"multiply", "mul"}, {"negative", "neg"},
    {"nonzero", "argwhere"}, {"power", "pow"}, {"put_along_axis", "scatter"},
    {"rad2deg", "degrees"}, {"rand", "uniform"}, {"randn", "normal"}, {"randperm", "permutation"},
    {"ravel", "flatten"}, {"reciprocal", "recip"}, {"remainder", "mod"},
    {"repeat_interleave", "repeat"}, {"rint", "round"}, {"sorted", "sort"}, {"subtract", "sub"},
    {"swapaxes", "permute"}, {"take_along_axis", "gather"}, {"unique_values", "unique"},
    {"view", "reshape"},
};

/// Those that nxa has no way to compute, and that lie near its own names or are often asked for.
constexpr std::string_view absent_names[] = {
    "acosh", "arccosh", "arcsinh", "arctanh", "corr", "cov", "cross", "cummax", "cummin", "det",
    "diag", "eig", "expm", "eye", "fft", "gamma", "gcd", "gelu", "gradient", "ifft", "inv",
    "isclose", "isin", "isreal", "lcm", "logaddexp", "logit", "logm", "modf", "outer", "pinv",
    "rot90", "silu", "sinc", "solve", "split", "sqrtm", "svd", "trace", "tril", "triu",
};
// clang-format on

constexpr ForeignName other_ways[] = {
    {"argpartition", "argtopk(k)"},
    {"asinh", "log(x + hypot(x, 1))"},
    {"atanh", "(log1p(x) - log1p(-x)) / 2"},
    {"cbrt", "copysign(abs(x) ** (1 / 3), x)"},
    {"coarsen", "mean(lat, lon, every=2)"},
    {"compress", "x[mask]"},
    {"count_nonzero", "x != 0 | sum"},
    {"digitize", "searchsorted(edges, x, side=right)"},
    {"drop_vars", "del(.name)"},
    {"dropna", "x[not isnan(x)]"},
    {"erfc", "1 - erf(x)"},
    {"fillna", "nan_to_num(0), or another value"},
    {"flatnonzero", "flatten | argwhere | flatten"},
    {"fmax", "max(stack(a, b), 0, skipna=true)"},
    {"fmin", "min(stack(a, b), 0, skipna=true)"},
    {"groupby", "mean(time, by=month), or another reduction"},
    {"hstack", "cat(a, b, axis=1)"},
    {"idxmax", "take(.time, argmax(time))"},
    {"idxmin", "take(.time, argmin(time))"},
    {"isel", "x[time=0, lat=10:20]"},
    {"kthvalue", "topk(k, smallest=true)"},
    {"linspace", "arange(start, stop, step)"},
    {"log_softmax", "x - logsumexp(-1, keepdims=true)"},
    {"masked_fill", "x[mask] = value"},
    {"masked_select", "x[mask]"},
    {"mode", "bincount | argmax"},
    {"nanpercentile", "quantile(0.9, skipna=true) for the 90th"},
    {"notnull", "not isnan(x)"},
    {"partition", "topk(k), or quantile(q)"},
    {"percentile", "quantile(0.9) for the 90th"},
    {"ptp", "max(x) - min(x)"},
    {"rank", "argsort | argsort"},
    {"relu", "maximum(0)"},
    {"resample", "mean(time, every=month), or another reduction"},
    {"rolling", "window(5, axis=time) | mean(-1)"},
    {"rsqrt", "1 / sqrt(x)"},
    {"shift", "roll(1, axis=time), which wraps around"},
    {"shuffle", "x[permutation(n)]"},
    {"sortby", "x[time=argsort(.time)]"},
    {"square", "x ** 2"},
    {"vstack", "cat(a, b)"},
    {"week", "every=\"7 days\""},
    {"weighted", "mean(lat, weights=w)"},
};

const ForeignName* find_foreign(std::span<const ForeignName> list, std::string_view name) {
  const auto found = std::ranges::find(list, name, &ForeignName::theirs);
  return found == list.end() ? nullptr : &*found;
}

bool takes_skipna(const Operation* operation) {
  return operation != nullptr && std::ranges::count(operation->params, "skipna", &Param::name) > 0;
}

}  // namespace

std::string hint_for(std::string_view name, std::vector<std::string_view> known) {
  if (is_dtype(name)) return fmt::format("; did you mean cast({})?", name);
  if (name.starts_with("nan") && takes_skipna(find_operation(name.substr(3)))) {
    return fmt::format("; did you mean {}(skipna=true)?", name.substr(3));
  }
  if (const ForeignName* same = find_foreign(synonyms, name)) {
    return fmt::format("; did you mean '{}'?", same->ours);
  }
  if (const ForeignName* way = find_foreign(other_ways, name)) {
    return fmt::format("; in nxa, write {}", way->ours);
  }
  if (std::ranges::count(absent_names, name) > 0) {
    return "; nxa does not have it, and 'nxa help operations' lists what it has";
  }
  for (const Operation& operation : all_operations()) {
    if (is_identifier(operation.name)) known.push_back(operation.name);
  }
  // Any one letter is a near miss of any other.
  return name.size() > 1 || name == "X" ? suggestion(name, known) : "";
}

}  // namespace nxa::pipeline
