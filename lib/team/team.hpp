// The ranks that share one job. Each runs the same program on the same inputs, and so comes to the
// same collective steps in the same order. Each step checks that.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "nxa/options.hpp"
#include "team/exchange.hpp"

namespace nxa {

/// All but the first four functions are collective, and for one thread. They throw Stopped once the
/// job has failed. `what` names the step, with all that the ranks must agree on.
class Team {
 public:
  explicit Team(std::unique_ptr<Transport> transport) : exchange_(std::move(transport)) {}

  [[nodiscard]] int rank() const { return exchange_.rank(); }
  [[nodiscard]] int size() const { return exchange_.size(); }
  [[nodiscard]] bool leads() const { return rank() == 0; }
  [[nodiscard]] Exchange& exchange() { return exchange_; }

  /// Leaves all ranks with the merge of their values. `merge(value, later)` takes in that of some
  /// higher ranks.
  template <class Value, class Merge>
  void unite(std::string_view what, Value& value, Merge merge) {
    const auto take_in = [&](std::span<std::byte> later) {
      merge(value, unpacked_as<Value>(later));
    };
    Packet all = combine(what, take_in, [&] { return packed(value); });
    if (!leads()) value = unpacked_as<Value>(all);
  }

  /// From rank 0.
  template <class Value>
  void broadcast(std::string_view what, Value& value) {
    if (!leads()) value = {};
    unite(what, value, [](Value& /*own*/, const Value& /*later*/) {});
  }

  /// For bytes that all ranks but one have left 0.
  void overlay(std::string_view what, std::span<std::byte> bytes);

  void add_up(std::string_view what, std::span<std::int64_t> numbers);

  /// Waits for all ranks.
  void meet(std::string_view what);

  /// Each runs its `step`, which is not collective. If any throws, all throw the same.
  void together(std::string_view what, const std::function<void()>& step);

  /// Until the job ends, as other ranks may ask it for something at any time.
  void keep(std::shared_ptr<void> thing) { kept_.push_back(std::move(thing)); }

  /// Runs all of the job, and gives its exit status once all ranks are done. Else rank 0 throws the
  /// Error of the rank that has failed, and the others Stopped.
  int run(const std::function<int()>& job);

 private:
  template <class Item, class Merge>
  void merge_each(std::string_view what, std::span<Item> items, Merge merge);

  [[nodiscard]] Packet combine(std::string_view what,
                               const std::function<void(std::span<std::byte>)>& take_in,
                               const std::function<Packet()>& own);

  Exchange exchange_;
  std::int64_t steps_ = 0;
  std::vector<std::shared_ptr<void>> kept_;
};

/// Whether this process writes and prints: it is rank 0, or alone.
[[nodiscard]] inline bool leads(const Options& options) {
  return !options.team || options.team->leads();
}

/// For work that not all ranks do at the same time.
[[nodiscard]] inline Options without_team(Options options) {
  options.team = nullptr;
  return options;
}

}  // namespace nxa
