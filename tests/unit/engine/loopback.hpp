// Ranks that are threads of one process.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "base/fail.hpp"
#include "team/team.hpp"

namespace nxa::test {

/// Delivers packets in a random order, as far as a Transport may.
class Loopback final : public Transport {
 public:
  struct Network {
    explicit Network(int ranks) : waiting(ranks) {}

    std::mutex mutex;
    std::vector<std::array<std::vector<Arrival>, 2>> waiting;  // By rank and lane.
    int closed = 0;
  };

  Loopback(Network& network, int rank) : network_(network), rank_(rank), random_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return int(network_.waiting.size()); }
  Load load() const override { return {.transfers = 1}; }

  void send(int to, Lane lane, std::vector<std::byte> packet) override {
    const std::scoped_lock lock(network_.mutex);
    network_.waiting[to][int(lane)].push_back({rank_, std::move(packet)});
  }

  std::optional<Arrival> poll(bool takes_requests) override {
    const std::scoped_lock lock(network_.mutex);
    auto& [requests, others] = network_.waiting[rank_];
    auto& lane = takes_requests && (others.empty() || (!requests.empty() && random_() % 2 == 0))
                     ? requests
                     : others;
    if (lane.empty()) return std::nullopt;
    std::swap(lane[random_() % lane.size()], lane.back());
    Arrival arrival = std::move(lane.back());
    lane.pop_back();
    return arrival;
  }

  bool close() override {
    const std::scoped_lock lock(network_.mutex);
    if (!std::exchange(is_closed_, true)) ++network_.closed;
    const auto& [requests, others] = network_.waiting[rank_];
    return network_.closed == size() && requests.empty() && others.empty();
  }

 private:
  Network& network_;
  int rank_;
  std::minstd_rand random_;
  bool is_closed_ = false;
};

/// Returns the error that rank 0 tells, or "".
inline std::string on_ranks(int ranks,
                            const std::function<void(const std::shared_ptr<Team>&)>& job) {
  Loopback::Network network(ranks);
  std::string told;
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      const auto team = std::make_shared<Team>(std::make_unique<Loopback>(network, rank));
      try {
        team->run([&] {
          job(team);
          return 0;
        });
      } catch (const std::exception& error) {
        if (rank == 0) told = error.what();
      }
    });
  }
  threads.clear();
  return told;
}

}  // namespace nxa::test
