#include "team/shared_tasks.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/ceil_div.hpp"
#include "base/fail.hpp"

namespace nxa {
namespace {

constexpr std::size_t carried_at_once = 2 << 20;

/// Equal ranks get equal shares, in as few rounds as keep all their threads busy.
std::int64_t range_size(const SharedTasks& tasks, std::int64_t ranks, std::int64_t threads) {
  std::int64_t size = ceil_div(tasks.count, ceil_div(tasks.count, ranks * threads) * ranks);
  for (const Section& section : tasks.sections) {
    // With enough chains for all, no state need travel.
    if (section.stays || (section.chain > 1 && tasks.count / section.chain >= 4 * ranks)) {
      size = ceil_div(size, section.chain) * section.chain;
    }
  }
  return size;
}

struct Range {
  std::int64_t number = -1;
  int rank_before = 0;  ///< That has the range before it.
};

struct Ticket {
  std::int64_t task = 0;
  std::int64_t place = 0;  ///< Among this rank's tasks.
  Range range;
};

struct Errand {
  enum class Kind { deal, cancel, turn };

  Kind kind{};
  std::size_t section = 0;
  std::int64_t range = 0;  ///< That is to have passed the section.
  std::size_t offset = 0;  ///< In the state.
};

/// The state of a section, as it comes from another rank.
class ArrivingState final : public Unpacker {
 public:
  explicit ArrivingState(std::function<Packet(std::size_t offset)> fetch)
      : Unpacker({}), fetch_(std::move(fetch)) {}

 private:
  std::span<std::byte> refill() override {
    offset_ += packet_.size();
    return packet_ = fetch_(offset_);
  }

  std::function<Packet(std::size_t)> fetch_;
  std::size_t offset_ = 0;
  Packet packet_;
};

/// One rank's part in one section.
class Passage {
 public:
  using Ask = std::function<Packet(int rank, std::int64_t range, std::size_t offset)>;

  Passage(const Section& section, std::int64_t count, std::int64_t range_size, int rank, Ask ask)
      : section_(section), count_(count), size_(range_size), rank_(rank), ask_(std::move(ask)) {}

  void enter(const Ticket& ticket) {
    turns_.enter(ticket.place);
    const auto [range, rank_before] = ticket.range;
    if (std::exchange(entered_, range) == range) return;
    std::unique_lock lock(mutex_);
    if (parked_ == range - 1) parked_.reset();
    collected_.wait(lock, [&] { return !parked_ || is_closed_; });
    if (is_closed_) throw Stopped();
    lock.unlock();
    if (!goes_on_into(range) || rank_before == rank_) return;
    const auto fetch = std::bind_front(ask_, rank_before, range - 1);
    if (section_.carry) {
      ArrivingState state(fetch);
      section_.carry(state);
    } else {
      fetch(0);
    }
  }

  void leave(const Ticket& ticket) {
    const std::int64_t range = ticket.range.number;
    const std::int64_t length = std::min(size_, count_ - range * size_);
    const std::int64_t within = ticket.task - range * size_;
    const bool takes_over = section_.carry && within == 0 && goes_on_into(range);
    const bool hands_on = section_.carry && within + 1 == length && goes_on_into(range + 1);
    if (takes_over || hands_on) enter(ticket);
    std::unique_lock lock(mutex_);
    if (hands_on) parked_ = range;
    const bool has_passed = ++left_[range] == length;
    if (has_passed) left_.erase(range);
    const auto asker = has_passed ? askers_.extract(range) : decltype(askers_)::node_type();
    lock.unlock();
    turns_.leave(ticket.place);
    if (asker) answer(range, 0, asker.mapped());
  }

  /// Another rank may have heard first that this one has the range, and asked already.
  void expect(std::int64_t range) {
    const std::scoped_lock lock(mutex_);
    left_[range] = 0;
    latest_ = range;
  }

  /// An empty reply says that the job is cancelled.
  void answer(std::int64_t range, std::size_t offset, const Exchange::Reply& reply) {
    std::unique_lock lock(mutex_);
    if (is_closed_) return reply({});
    if (range > latest_ || left_.contains(range)) {
      askers_[range] = reply;
      return;
    }
    if (!section_.carry) return reply(Packet(1));
    Packer state(offset, carried_at_once);
    section_.carry(state);
    reply(state.take_packet());
    if (state.has_more()) return;
    parked_.reset();
    collected_.notify_all();
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    turns_.close();
    collected_.notify_all();
    for (const auto& [range, reply] : std::exchange(askers_, {})) reply({});
  }

 private:
  [[nodiscard]] bool goes_on_into(std::int64_t range) const {
    return range * size_ < count_ && range * size_ % section_.chain != 0;
  }

  const Section& section_;
  std::int64_t count_;
  std::int64_t size_;
  int rank_;
  Ask ask_;
  Turnstile turns_;
  std::int64_t entered_ = -1;  // The range of the task whose turn it is or was.

  std::mutex mutex_;
  std::condition_variable collected_;
  std::map<std::int64_t, std::int64_t> left_;  // How many have, in each range that has not passed.
  std::int64_t latest_ = -1;
  std::optional<std::int64_t> parked_;  // The range whose state stays as it is until it is fetched.
  std::map<std::int64_t, Exchange::Reply> askers_;
  bool is_closed_ = false;
};

class SharedTurn final : public Turn {
 public:
  SharedTurn(Passage& passage, const Ticket& ticket) : passage_(passage), ticket_(ticket) {}

  void enter() override { passage_.enter(ticket_); }

 private:
  void go() override { passage_.leave(ticket_); }

  Passage& passage_;
  const Ticket& ticket_;
};

class SharedRun {
 public:
  SharedRun(Team& team, const SharedTasks& tasks, std::int64_t range_size)
      : team_(team),
        tasks_(tasks),
        size_(range_size),
        passages_{passage(0), passage(1)},
        service_(team.exchange(), std::bind_front(&SharedRun::serve, this)) {}

  void run() {
    const int threads = int(std::min<std::int64_t>(tasks_.threads, size_));
    bool is_own_failure = false;
    const auto cancel_all = [&] {
      is_own_failure = !is_cancelled_;
      cancel();
      if (is_own_failure) service_.tell(0, packed(Errand{Errand::Kind::cancel}));
    };
    try {
      run_tasks(threads, threads, [&] { return [&](std::int64_t) { work(); }; }, cancel_all);
    } catch (const std::exception&) {
      if (is_own_failure) throw;
      throw Stopped();
    }
  }

 private:
  Passage passage(std::size_t section) {
    const auto ask = [this, section](int rank, std::int64_t range, std::size_t offset) {
      Packet reply =
          service_.call(rank, packed(Errand{Errand::Kind::turn, section, range, offset}));
      if (!reply.empty()) return reply;
      cancel();
      throw Stopped();
    };
    return {tasks_.sections[section], tasks_.count, size_, team_.rank(), ask};
  }

  void work() {
    const auto run_task = tasks_.make_runner();
    while (const std::optional<Ticket> ticket = next_ticket()) {
      SharedTurn first(passages_[0], *ticket);
      SharedTurn second(passages_[1], *ticket);
      run_task(ticket->task, {&first, &second});
      first.leave();
      second.leave();
      tasks_.on_task();
    }
  }

  std::optional<Ticket> next_ticket() {
    const std::scoped_lock lock(ticket_mutex_);
    if (is_cancelled_) return std::nullopt;
    if (next_.task % size_ == 0 && next_.task < tasks_.count) {
      Packet dealt = service_.call(0, packed(Errand{Errand::Kind::deal}));
      next_.range = unpacked_as<Range>(dealt);
      const std::int64_t first = std::min(next_.range.number * size_, tasks_.count);
      for (; next_.task < first; ++next_.task) tasks_.on_task();
      for (Passage& each : passages_) each.expect(next_.range.number);
    }
    if (next_.task == tasks_.count) return std::nullopt;
    return Ticket{next_.task++, next_.place++, next_.range};
  }

  void serve(int from, Packet request, const Exchange::Reply& reply) {
    const auto errand = unpacked_as<Errand>(request);
    if (errand.kind == Errand::Kind::turn) {
      return passages_.at(errand.section).answer(errand.range, errand.offset, reply);
    }
    if (errand.kind == Errand::Kind::cancel) cancel();
    const std::scoped_lock lock(dealing_mutex_);
    if (errand.kind == Errand::Kind::deal) {
      reply(packed(Range{++dealt_.number, std::exchange(dealt_.rank_before, from)}));
    } else if (team_.leads() && !std::exchange(has_told_all_, true)) {
      for (int rank = 1; rank < team_.size(); ++rank) service_.tell(rank, request);
    }
  }

  void cancel() {
    is_cancelled_ = true;
    for (Passage& each : passages_) each.close();
  }

  Team& team_;
  const SharedTasks& tasks_;
  std::int64_t size_;
  std::array<Passage, section_count> passages_;
  std::atomic<bool> is_cancelled_ = false;

  std::mutex ticket_mutex_;
  Ticket next_;

  std::mutex dealing_mutex_;  // On rank 0.
  Range dealt_;               // The latest, and who has it.
  bool has_told_all_ = false;

  Exchange::Service service_;
};

}  // namespace

void run_shared(Team& team, const SharedTasks& tasks) {
  int threads = tasks.threads;
  team.unite(fmt::format("{}, in {} tasks", tasks.what, tasks.count), threads,
             [](int& own, int later) { own = std::min(own, later); });
  if (tasks.count == 0) return;
  SharedRun run(team, tasks, range_size(tasks, team.size(), threads));
  team.meet("the start of the tasks");
  team.together("the end of the tasks", [&] { run.run(); });
}

}  // namespace nxa
