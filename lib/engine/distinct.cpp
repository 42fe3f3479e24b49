#include "engine/distinct.hpp"

#include <algorithm>
#include <iterator>
#include <mutex>

#include "attributes/numbers.hpp"
#include "engine/node.hpp"
#include "engine/visit.hpp"
#include "kernels/key_loops.hpp"
#include "kernels/loops.hpp"
#include "team/team.hpp"

namespace nxa {
namespace {

struct TooManyDistinct : std::exception {};

template <class Key>
std::optional<Array> distinct_keys(const NodePtr& values, const Options& options) {
  const std::int64_t most = options.block_elements > 0 ? options.block_elements : 1 << 17;
  const Ranking<Key> ranking = ranking_of<Key>(values->dtype(), {});
  const KeyLoops<Key> loops = key_loops<Key>();
  std::mutex mutex;
  std::vector<Key> known;  // Once there are too many, it takes no more.
  const auto add = [most](std::vector<Key>& all, const std::vector<Key>& keys) {
    if (std::ssize(all) > most) return;
    std::vector<Key> both;
    std::ranges::set_union(all, keys, std::back_inserter(both));
    all = std::move(both);
  };
  const auto take_in = [&](const Box& /*box*/, const ConstBlock& block, const WaitForTurn&) {
    std::vector<Key> keys;
    for (std::int64_t first = 0; first < block.size(); first += most) {
      keys.resize(std::min(most, block.size() - first));
      loops.keys_of(ranking, elements_at<Key>(block.data) + first, keys.data(), std::ssize(keys));
      loops.sort(keys.data(), std::ssize(keys));
      keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
      const std::scoped_lock lock(mutex);
      add(known, keys);
      if (std::ssize(known) <= most) continue;
      if (options.team) return;  // The other ranks would take it for a failure.
      throw TooManyDistinct();
    }
  };
  try {
    visit_blocks(values, take_in, options,
                 {.unite = [&](Team& team) { team.unite("distinct values", known, add); }});
  } catch (const TooManyDistinct&) {
    return std::nullopt;
  }
  if (std::ssize(known) > most) return std::nullopt;
  loops.bits_of(ranking, known.data(), known.data(), std::ssize(known));
  return array_of(values->dtype(), {std::ssize(known)}, known);
}

}  // namespace

std::optional<Array> few_distinct(const NodePtr& values, const Options& options) {
  return width_of(values->dtype()) == 4 ? distinct_keys<std::int32_t>(values, options)
                                        : distinct_keys<std::int64_t>(values, options);
}

}  // namespace nxa
