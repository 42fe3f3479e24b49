// Runs under ThreadSanitizer, which fails it on any race.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "array/storage.hpp"
#include "nxa/access.hpp"

namespace nxa {
namespace {

constexpr int threads = 4;

void require(bool holds, const char* law) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", law);
  std::_Exit(1);
}

template <class Work>
void on_threads(Work work) {
  std::vector<std::jthread> running(threads);
  for (int thread = 0; thread < threads; ++thread) running[thread] = std::jthread(work, thread);
}

/// Each byte is shared by several threads.
template <class T>
void set_neighbours(Dtype dtype, T value) {
  const Array array(dtype, {1001});
  on_threads([&](int thread) {
    for (std::int64_t i = thread; i < array.size(); i += threads) {
      require(get<T>(array, {i}) == T(), "a set changes no other element");
      set(array, {i}, value);
    }
  });
  for (std::int64_t i = 0; i < array.size(); ++i) {
    require(get<T>(array, {i}) == value, "no set is lost");
  }
}

/// Only the claims order the plain reads and writes of a count.
void count_under_claims() {
  constexpr int rounds = 300;
  const Array count(Dtype::int32, {});
  on_threads([&](int /*thread*/) {
    for (int done = 0; done < rounds;) {
      try {
        require(get<int>(count, {}) >= done, "a reader sees earlier writes");
        const Claim claim(count.buffer(), Claim::Mode::exclusive);
        ++*reinterpret_cast<int*>(claim.writable_bytes().data());
        ++done;
      } catch (const Refused& refused) {
        require(refused.cause() == Refusal::held_exclusive, "only a claim is in the way");
        std::this_thread::yield();
      }
    }
  });
  require(get<int>(count, {}) == threads * rounds, "an exclusive claim stands alone");
}

void consume_once() {
  const Buffer buffer = Buffer::allocate(1);
  std::atomic<int> heirs = 0;
  on_threads([&](int /*thread*/) {
    while (true) {
      try {
        (void)Claim(buffer, Claim::Mode::exclusive).consume("reused");
        ++heirs;
      } catch (const Refused& refused) {
        if (refused.cause() == Refusal::dead_buffer) return;
      }
    }
  });
  require(heirs == 1, "a buffer is consumed once");
}

/// Stands for a device: the work is done by whoever waits first.
struct LateWrite final : Fence {
  explicit LateWrite(int& to) : target(to) {}
  void wait() override {
    std::call_once(once, [&] { target = 7; });
  }

  int& target;
  std::once_flag once;
};

void wait_for_work() {
  int value = 0;
  const Array array = from_span(std::span(&value, 1), {});
  Buffer::Storage::of(array.buffer()).add_work(std::make_shared<LateWrite>(value));
  on_threads([&](int /*thread*/) { require(get<int>(array, {}) == 7, "every claim waits"); });
}

}  // namespace
}  // namespace nxa

int main() {
  nxa::set_neighbours(nxa::Dtype::bit, true);
  nxa::set_neighbours(nxa::Dtype::int4, -3);
  nxa::set_neighbours(nxa::Dtype::float4_e2m1fn, -1.5);
  nxa::count_under_claims();
  for (int round = 0; round < 20; ++round) {
    nxa::consume_once();
    nxa::wait_for_work();
  }
}
