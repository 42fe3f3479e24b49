#include "engine/stored_mask.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "engine/evaluation.hpp"
#include "engine/shared/stores.hpp"
#include "kernels/unaligned.hpp"

namespace nxa {
namespace {

constexpr std::int64_t word_bits = 64;
constexpr std::int64_t most_segments = 1 << 17;
constexpr std::int64_t most_words_in_memory = 1 << 18;

/// A bit for each of 64 booleans, where any byte but 0 is true.
std::uint64_t packed_word(const std::byte* booleans) {
  constexpr std::uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
  std::uint64_t word = 0;
  for (int k = 0; k < 8; ++k) {
    const auto bytes = load_unaligned<std::uint64_t>(booleans, k);
    const std::uint64_t high_bits = (((bytes & low_bits) + low_bits) | bytes) & ~low_bits;
    word |= (high_bits * 0x0002040810204081) >> 56 << 8 * k;
  }
  return word;
}

/// Takes whole segments. It packs them into a store, and notes the count of each.
class PackingSink final : public Sink {
 public:
  PackingSink(std::int64_t segment_words, Sink& store, std::span<std::int64_t> counts)
      : Sink({.chunks = {segment_words * word_bits}, .shared = true}),
        segment_words_(segment_words),
        store_(store),
        counts_(counts) {}

  void write(const Box& box, const Block& values, const WaitForTurn& /*wait_for_turn*/) override {
    const std::int64_t first = box.start[0] / word_bits;
    const std::int64_t whole = box.count[0] / word_bits;
    std::vector<std::uint64_t> words(ceil_div(box.count[0], word_bits));
    std::array<std::byte, word_bits> rest{};
    std::copy(values.data + whole * word_bits, values.data + box.count[0], rest.begin());
    for (std::int64_t i = 0; i < std::ssize(words); ++i) {
      words[i] = packed_word(i < whole ? values.data + i * word_bits : rest.data());
      counts_[(first + i) / segment_words_] += std::popcount(words[i]);
    }
    const Dims shape{std::ssize(words)};
    store_.write({{first}, shape, {1}},
                 dense_block(reinterpret_cast<std::byte*>(words.data()), Dtype::uint64, shape),
                 [] {});
  }

  void unite(Team& team) override {
    team.add_up("the counts of a mask", counts_);
    store_.unite(team);
  }

 private:
  std::int64_t segment_words_;
  Sink& store_;
  std::span<std::int64_t> counts_;
};

}  // namespace

StoredMask::StoredMask(const NodePtr& mask, const Options& options) : size_(mask->shape()[0]) {
  const std::int64_t words = ceil_div(size_, word_bits);
  const std::int64_t usual = options.block_elements > 0 ? 1 : 512;
  segment_words_ = std::max(usual, ceil_div(words, most_segments));
  before_.resize(ceil_div(words, segment_words_) + 1);
  Evaluation evaluation({{mask}}, options);
  const bool is_small = words <= most_words_in_memory;
  const KeptStore store = !evaluation.shares(0)
                              ? (is_small ? memory_store : spill_store)(Dtype::uint64, {words})
                          : is_small ? copied_store(Dtype::uint64, {words})
                                     : spread_store(Dtype::uint64, {words}, {}, 0);
  if (options.team) options.team->keep(store.source);
  PackingSink sink(segment_words_, *store.sink, std::span(before_).subspan(1));
  evaluation.write(0, sink);
  std::partial_sum(before_.begin(), before_.end(), before_.begin());
  words_ = store.source;
}

void StoredMask::find(std::int64_t first, std::int64_t step,
                      std::span<std::int64_t> indices) const {
  std::array<std::uint64_t, 512> words;
  auto next = indices.begin();
  for (std::int64_t wanted = first; next != indices.end();) {
    const std::int64_t segment = std::ranges::upper_bound(before_, wanted) - before_.begin() - 1;
    std::int64_t seen = before_[segment];
    std::int64_t at = segment * segment_words_;
    while (next != indices.end() && wanted < before_[segment + 1]) {
      const std::int64_t count = std::min(std::ssize(words), ceil_div(size_, word_bits) - at);
      words_->read_run(at, count, reinterpret_cast<std::byte*>(words.data()));
      for (std::uint64_t word : std::span(words).first(count)) {
        const std::int64_t past = seen + std::popcount(word);
        for (; wanted < past; wanted += step) {
          for (; seen < wanted; ++seen) word &= word - 1;
          *next++ = at * word_bits + std::countr_zero(word);
          if (next == indices.end()) return;
        }
        seen = past;
        ++at;
      }
    }
  }
}

}  // namespace nxa
