#include "kernels/quantiles.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/fail.hpp"

namespace nxa {
namespace {

/// NumPy's formula, but where that would make NaN of an infinity or overflow.
double interpolated(double low, double high, double share) {
  if (share == 0 || low == high) return low;
  const double gap = high - low;
  if (!std::isfinite(gap)) return low * (1 - share) + high * share;
  return share < 0.5 ? low + gap * share : high - gap * (1 - share);
}

/// Where the quantiles lie among a number of sorted values.
class QuantilePlaces {
 public:
  explicit QuantilePlaces(const Quantiles& quantiles) : q_(quantiles.q), places_(q_.size()) {}

  /// Returns the ranks of the values that it then needs, increasing.
  std::span<const std::int64_t> among(std::int64_t count) {
    if (count == std::exchange(count_, count)) return ranks_;
    ranks_.clear();
    if (count == 0) return ranks_;
    for (const double q : q_) {
      ranks_.push_back(std::int64_t(rank_of(q)));
      ranks_.push_back(std::int64_t(std::ceil(rank_of(q))));
    }
    std::ranges::sort(ranks_);
    ranks_.erase(std::unique(ranks_.begin(), ranks_.end()), ranks_.end());
    for (std::size_t k = 0; k < q_.size(); ++k) {
      const double rank = rank_of(q_[k]);
      places_[k] = {std::ranges::lower_bound(ranks_, std::int64_t(rank)) - ranks_.begin(),
                    rank - std::floor(rank)};
    }
    return ranks_;
  }

  /// `value_of(i)` is the value of the `i`th of those ranks.
  template <class ValueOf>
  void write(ValueOf value_of, double* results, std::int64_t stride) const {
    for (const auto& [low, share] : places_) {
      *results = count_ == 0 ? std::numeric_limits<double>::quiet_NaN()
                             : interpolated(value_of(low), value_of(low + (share > 0)), share);
      results += stride;
    }
  }

 private:
  struct Place {
    std::int64_t low = 0;  // In ranks_.
    double share = 0;      // Of the way to the next.
  };

  [[nodiscard]] double rank_of(double q) const { return q * double(count_ - 1); }

  std::span<const double> q_;
  std::int64_t count_ = 0;
  std::vector<std::int64_t> ranks_;
  std::vector<Place> places_;
};

std::int64_t values_that_count(const Quantiles& quantiles, std::int64_t length, std::int64_t nans) {
  return nans == 0 || quantiles.skip_nan ? length - nans : 0;
}

template <class Key>
Ranking<Key> float_ranking() {
  return ranking_of<Key>(sizeof(Key) == 4 ? Dtype::float32 : Dtype::float64, {});
}

template <class Key>
double float_of(const Ranking<Key>& ranking, Key key) {
  return std::bit_cast<std::conditional_t<sizeof(Key) == 4, float, double>>(ranking.bits(key));
}

template <class Key>
void select_in_rows(const Quantiles& quantiles, const ConstBlock& values, const Block& to,
                    const Allocate& allocate) {
  const Ranking<Key> ranking = float_ranking<Key>();
  const KeyLoops<Key> loops = key_loops<Key>();
  const std::int64_t length = values.shape[1];
  QuantilePlaces places(quantiles);
  const auto write = [&](std::int64_t row, auto key_of) {
    places.write([&](std::int64_t i) { return float_of<Key>(ranking, key_of(i)); },
                 elements_at<double>(to.data) + row * to.strides[0], to.strides[1]);
  };

  if (suits_network(values)) {
    const auto sort_band = [&](std::int64_t first, std::int64_t rows, Key* keys) {
      loops.sort_columns(keys, length);
      for (std::int64_t row = 0; row < rows; ++row) {
        const auto key_at = [&](std::int64_t rank) { return keys[rank * network_lanes + row]; };
        std::int64_t nans = 0;
        while (nans < length && key_at(length - 1 - nans) == ranking.nan_key) ++nans;
        const auto ranks = places.among(values_that_count(quantiles, length, nans));
        write(first + row, [&](std::int64_t i) { return key_at(ranks[i]); });
      }
    };
    return for_each_network(values, loops, ranking, allocate, sort_band);
  }

  Key* keys = allocate_elements<Key>(allocate, length);
  Key* scratch = allocate_elements<Key>(allocate, length);
  Key* found = allocate_elements<Key>(allocate, 2 * std::ssize(quantiles.q));
  for_each_band(values, allocate, [&](std::int64_t first, const ConstBlock& band) {
    for (std::int64_t row = 0; row < band.shape[0]; ++row) {
      loops.keys_of(ranking, elements_at<Key>(band.data) + row * band.strides[0], keys, length);
      const std::int64_t nans = loops.count_equal(keys, length, ranking.nan_key);
      loops.select(keys, scratch, length, places.among(values_that_count(quantiles, length, nans)),
                   found);
      write(first + row, [&](std::int64_t i) { return found[i]; });
    }
  });
}

/// Keys are counted as unsigned numbers.
template <class Key>
constexpr std::make_unsigned_t<Key> key_sign = std::numeric_limits<Key>::min();

template <class Key>
double float_of_digits(std::uint64_t digits) {
  return float_of(float_ranking<Key>(), Key(digits ^ key_sign<Key>));
}

}  // namespace

void quantiles_of_rows(const Quantiles& quantiles, const ConstBlock& values, const Block& to,
                       const Allocate& allocate) {
  const auto select =
      values.dtype == Dtype::float32 ? select_in_rows<std::int32_t> : select_in_rows<std::int64_t>;
  select(quantiles, values, to, allocate);
}

QuantileSearch::QuantileSearch(Quantiles quantiles, Dtype dtype, const Dims& shape, int digit_bits)
    : quantiles_(std::move(quantiles)),
      dtype_(dtype),
      row_count_(shape[0]),
      length_(shape[1]),
      digit_bits_(digit_bits) {
  digit_bits_ = static_cast<int>(ceil_div(bits_of(dtype), rounds()));  // No more than it takes.
}

int QuantileSearch::rounds() const { return int(ceil_div(bits_of(dtype_), digit_bits_)); }

int QuantileSearch::bits_in(int round) const {
  return std::min(digit_bits_, bits_of(dtype_) - round * digit_bits_);
}

/// The first round has one set, and then the count of NaN. The others have a set for each key.
std::int64_t QuantileSearch::counters(int round) const {
  const std::int64_t set = std::int64_t{1} << bits_in(round);
  return round == 0 ? set + 1 : 2 * std::ssize(quantiles_.q) * set;
}

std::int64_t QuantileSearch::bytes_per_row(const Quantiles& quantiles) {
  return static_cast<std::int64_t>(2 * (sizeof(Row) + quantiles.q.size() * sizeof(Sought)));
}

template <class Key>
void QuantileSearch::count_keys(int round, const Row& row, const Key* bits, std::int64_t length,
                                std::int64_t* counters) const {
  const Ranking<Key> ranking = float_ranking<Key>();
  const KeyLoops<Key> loops = key_loops<Key>();
  const int width = bits_in(round);
  const int below = bits_of(dtype_) - round * digit_bits_ - width;
  const auto digits_of = [below](Key key) -> std::uint64_t {
    return (std::make_unsigned_t<Key>(key) ^ key_sign<Key>) >> below;
  };
  const auto count_all = [&](std::int64_t /*first*/, std::int64_t count, const Key* keys) {
    for (const Key key : std::span(keys, count)) ++counters[digits_of(key)];
    counters[1 << width] += loops.count_equal(keys, count, ranking.nan_key);
  };
  if (round == 0) return for_each_strip_of_keys(bits, length, loops, ranking, count_all);

  std::array<bool, 1024> may_match{};
  for (const Sought& sought : row.sought) may_match[sought.digits % may_match.size()] = true;
  const auto count_matches = [&](std::int64_t /*first*/, std::int64_t count, const Key* keys) {
    for (const Key key : std::span(keys, count)) {
      const std::uint64_t known = digits_of(key) >> width;
      if (!may_match[known % may_match.size()]) continue;
      const auto match = std::ranges::lower_bound(row.sought, known, {}, &Sought::digits);
      if (match == row.sought.end() || match->digits != known) continue;
      ++counters[((match - row.sought.begin()) << width) + (digits_of(key) - (known << width))];
    }
  };
  for_each_strip_of_keys(bits, length, loops, ranking, count_matches);
}

void QuantileSearch::count(int round, std::int64_t row, const std::byte* values,
                           std::int64_t length, std::int64_t* counters) const {
  static const Row unseen;
  const Row& state = round == 0 ? unseen : rows_[row];
  if (dtype_ == Dtype::float32) {
    count_keys(round, state, elements_at<std::int32_t>(values), length, counters);
  } else {
    count_keys(round, state, elements_at<std::int64_t>(values), length, counters);
  }
}

std::vector<QuantileSearch::Row>& QuantileSearch::rows() {
  std::call_once(allocated_, [&] { rows_.resize(row_count_); });
  return rows_;
}

void QuantileSearch::keep_further(std::vector<Row>& rows, std::vector<Row> others) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (others[i].rounds > rows[i].rounds) rows[i] = std::move(others[i]);
  }
}

void QuantileSearch::narrow(int round, std::int64_t row, const std::int64_t* counters) {
  const int width = bits_in(round);
  auto& [ended, values, all_sought] = rows()[row];
  ++ended;
  if (round == 0) {
    values = values_that_count(quantiles_, length_, counters[1 << width]);
    QuantilePlaces places(quantiles_);
    for (const std::int64_t rank : places.among(values)) all_sought.push_back({0, rank});
  }
  // Those with the same digits share the first one's counters, and each goes on from the last.
  const std::int64_t* set = nullptr;
  std::uint64_t digits = 0;
  std::uint64_t digit = 0;
  std::int64_t passed = 0;
  for (Sought& sought : all_sought) {
    if (set == nullptr || sought.digits != digits) {
      set = counters + ((&sought - all_sought.data()) << width);
      digits = sought.digits;
      digit = passed = 0;
    }
    for (; passed + set[digit] <= sought.rank; passed += set[digit++]) {
      if ((digit + 1) >> width != 0) fail("quantile: the values changed between two passes");
    }
    sought = {digits << width | digit, sought.rank - passed};
  }
}

void QuantileSearch::write_results(std::int64_t row, double* results) const {
  const auto value_of =
      dtype_ == Dtype::float32 ? float_of_digits<std::int32_t> : float_of_digits<std::int64_t>;
  QuantilePlaces places(quantiles_);
  places.among(rows_[row].values);
  places.write([&](std::int64_t i) { return value_of(rows_[row].sought[i].digits); }, results, 1);
}

}  // namespace nxa
