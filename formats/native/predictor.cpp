#include "formats/native/predictor.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace nxa::native {
namespace {

constexpr std::int64_t sample_places = 16;
constexpr std::int64_t words_per_place = 64;

template <class Action>
void with_word_type(int bytes, Action action) {
  switch (bytes) {
    case 1: return action(std::uint8_t{});
    case 2: return action(std::uint16_t{});
    case 4: return action(std::uint32_t{});
    default: return action(std::uint64_t{});
  }
}

unsigned lag_count(const Filter& filter) {
  return std::ranges::find(filter.lags, 0U) - filter.lags.begin();
}

/// Differencing by several lags in turn is a sum with one term for each subset of them. Writes some
/// of the `count` residuals, and returns how many.
template <int lags, class Word>
std::int64_t write_strip(const Word* words, const Filter& filter, std::int64_t first,
                         std::int64_t count, Word* __restrict to) {
  static constexpr std::array<Word, 512> before_the_start{};
  std::array<const Word*, 1 << lags> terms;
  for (unsigned subset = 0; subset < terms.size(); ++subset) {
    std::int64_t at = first;
    for (int k = 0; k < lags; ++k) at -= (subset >> k & 1) != 0 ? filter.lags[k] : 0;
    terms[subset] = at < 0 ? before_the_start.data() : words + at;
    if (at < 0) count = std::min<std::int64_t>({count, -at, before_the_start.size()});
  }
  for (std::int64_t i = 0; i < count; ++i) {
    Word sum = 0;
#pragma GCC unroll 8
    for (unsigned subset = 0; subset < terms.size(); ++subset) {
      sum += std::popcount(subset) % 2 == 0 ? terms[subset][i] : Word(0 - terms[subset][i]);
    }
    to[i] = Word(sum << 1) ^ Word(0 - (sum >> (8 * sizeof(Word) - 1)));
  }
  return count;
}

template <class Word>
void sum_up(Word* words, std::int64_t count, std::int64_t lag) {
  if (lag == 1) {
    Word sum = 0;
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < count; ++i) words[i] = sum += words[i];
  } else {
    for (std::int64_t i = lag; i < count; ++i) words[i] += words[i - lag];
  }
}

/// The bits that a sample of the residuals takes if each byte plane has a code of its own.
float sample_bits(Bytes words, const Filter& filter) {
  static const auto n_log_n = [] {
    std::array<float, sample_places * words_per_place + 1> table{};
    for (std::size_t n = 1; n < table.size(); ++n) table[n] = float(n) * std::log2(float(n));
    return table;
  }();
  const std::int64_t width = filter.word_bytes;
  const std::int64_t count = std::ssize(words) / width;
  const std::int64_t places = std::clamp<std::int64_t>(count / words_per_place, 1, sample_places);
  const std::int64_t each = std::min(count, words_per_place);
  std::array<std::uint64_t, sample_places * words_per_place> room;
  auto* sample = reinterpret_cast<std::byte*>(room.data());
  for (std::int64_t place = 0; place < places; ++place) {
    // Uneven steps, lest every place lie in the same column.
    const std::int64_t stretch = count / places;
    const std::int64_t first = place * stretch + (place + 1) * 7919 % (stretch - each + 1);
    write_residuals(words, filter, first, each, sample + place * each * width);
  }
  float bits = 0;
  for (std::int64_t plane = 0; plane < width; ++plane) {
    std::array<std::uint16_t, 256> times{};
    for (std::int64_t i = 0; i < places * each; ++i) ++times[int(sample[i * width + plane])];
    bits += n_log_n[places * each];
    for (const std::uint16_t n : times) bits -= n_log_n[n];
  }
  return bits;
}

}  // namespace

void write_residuals(Bytes words, const Filter& filter, std::int64_t first, std::int64_t count,
                     std::byte* to) {
  if (lag_count(filter) == 0) {
    std::memcpy(to, words.data() + first * filter.word_bytes, count * filter.word_bytes);
    return;
  }
  with_word_type(filter.word_bytes, [&]<class Word>(Word) {
    constexpr std::array by_lags{write_strip<1, Word>, write_strip<2, Word>, write_strip<3, Word>};
    for (std::int64_t done = 0; done < count;) {
      done += by_lags[lag_count(filter) - 1](reinterpret_cast<const Word*>(words.data()), filter,
                                             first + done, count - done,
                                             reinterpret_cast<Word*>(to) + done);
    }
  });
}

void undo_prediction(std::span<std::byte> words, const Filter& filter) {
  if (lag_count(filter) == 0) return;
  with_word_type(filter.word_bytes, [&]<class Word>(Word) {
    Word* all = reinterpret_cast<Word*>(words.data());
    const std::int64_t count = words.size() / sizeof(Word);
    for (std::int64_t i = 0; i < count; ++i) all[i] = Word(all[i] >> 1) ^ Word(0 - (all[i] & 1));
    for (unsigned k = 0; k < lag_count(filter); ++k) sum_up(all, count, filter.lags[k]);
  });
}

Filter best_prediction(Bytes words, int word_bytes, std::span<const std::int64_t> steps) {
  Filter best{.word_bytes = static_cast<std::uint32_t>(word_bytes)};
  float least = sample_bits(words, best);
  for (unsigned k = 0; k < best.lags.size() && k == lag_count(best); ++k) {
    Filter tried = best;
    least *= 0.97F;  // Each lag takes time, so it must gain more than the sample's noise.
    for (const std::int64_t step : steps) {
      tried.lags[k] = step;
      if (const float bits = sample_bits(words, tried); bits < least) {
        best = tried;
        least = bits;
      }
    }
  }
  return best;
}

}  // namespace nxa::native
