#include "team/team.hpp"

#include <algorithm>
#include <new>

#include "base/bad_value.hpp"
#include "base/fail.hpp"

namespace nxa {
namespace {

/// An exception, as it travels.
struct Failure {
  enum class Kind { stopped, error, damage, bad_value };

  Kind kind = Kind::stopped;
  Message message;

  void carry(Cargo& cargo) { cargo(kind, message); }

  [[noreturn]] void rethrow() const {
    if (kind == Kind::stopped) throw Stopped();
    if (kind == Kind::damage) throw Damage(message);
    if (kind == Kind::bad_value) throw BadValue(message);
    throw Error(message);
  }
};

Failure current_failure() try { throw; } catch (const Stopped&) {
  return {};
} catch (const Damage& error) {
  return {Failure::Kind::damage, error.message()};
} catch (const BadValue& error) {
  return {Failure::Kind::bad_value, error.message()};
} catch (const Error& error) {
  return {Failure::Kind::error, error.message()};
} catch (const std::bad_alloc&) {
  return {Failure::Kind::error, "out of memory"};
} catch (const std::exception& error) {
  return {Failure::Kind::error, error.what()};
}

Message from_rank(int rank, const Message& message) {
  return rank == 0 ? message : compose("rank {}: {}", rank, message);
}

}  // namespace

/// Up a binomial tree, and down again.
Packet Team::combine(std::string_view what,
                     const std::function<void(std::span<std::byte>)>& take_in,
                     const std::function<Packet()>& own) {
  const std::int64_t number = ++steps_;
  const std::size_t digest = std::hash<std::string_view>()(what);
  const int reach = leads() ? size() : rank() & -rank();
  std::vector<int> children;
  for (int apart = 1; apart < reach && rank() + apart < size(); apart *= 2) {
    Packet letter = exchange_.fetch(children.emplace_back(rank() + apart), number);
    Unpacker unpacker(letter);
    std::size_t theirs = 0;
    unpacker(theirs);
    if (theirs != digest) {
      exchange_.stop({Exchange::Cause::Kind::disagreement, 0,
                      fmt::format("ranks {} and {} are not doing the same job; all need the same "
                                  "command, build of nxa and inputs",
                                  rank(), children.back())});
      throw Stopped();
    }
    take_in(unpacker.rest());
  }
  Packet all = own();
  if (!leads()) {
    const Packet head = packed(digest);
    all.insert(all.begin(), head.begin(), head.end());
    exchange_.post(rank() - reach, number, std::move(all));
    all = exchange_.fetch(rank() - reach, number);
  }
  for (auto child = children.rbegin(); child != children.rend(); ++child) {
    exchange_.post(*child, number, all);
  }
  return all;
}

/// A part at a time, so that it takes little memory beside them.
template <class Item, class Merge>
void Team::merge_each(std::string_view what, std::span<Item> items, Merge merge) {
  constexpr std::size_t most_at_once = (1 << 20) / sizeof(Item);
  for (std::size_t done = 0; done < items.size(); done += most_at_once) {
    const std::span place = items.subspan(done, std::min(most_at_once, items.size() - done));
    std::vector<Item> part(place.begin(), place.end());
    unite(what, part, [&](std::vector<Item>& own, const std::vector<Item>& later) {
      std::ranges::transform(own, later, own.begin(), merge);
    });
    std::ranges::copy(part, place.begin());
  }
}

void Team::overlay(std::string_view what, std::span<std::byte> bytes) {
  merge_each(what, bytes, std::bit_or());
}

void Team::add_up(std::string_view what, std::span<std::int64_t> numbers) {
  merge_each(what, numbers, std::plus());
}

void Team::meet(std::string_view what) {
  bool nothing = false;
  broadcast(what, nothing);
}

void Team::together(std::string_view what, const std::function<void()>& step) {
  std::optional<Failure> failure;
  try {
    step();
  } catch (const std::exception&) {
    failure = current_failure();
    // A value is bad on any rank, but a file or a disk may be so on one.
    if (failure->kind != Failure::Kind::bad_value) {
      failure->message = from_rank(rank(), failure->message);
    }
  }
  unite(what, failure, [](std::optional<Failure>& own, const std::optional<Failure>& later) {
    if (later && (!own || own->kind == Failure::Kind::stopped)) own = later;
  });
  if (failure) failure->rethrow();
}

int Team::run(const std::function<int()>& job) {
  using Cause = Exchange::Cause;
  int status = 0;
  try {
    status = job();
    meet(fmt::format("the end, with status {}", status));
  } catch (const std::exception&) {
    const Failure failure = current_failure();
    exchange_.stop(failure.kind == Failure::Kind::stopped
                       ? Cause{Cause::Kind::consequence, rank(), "another rank has gone"}
                       : Cause{Cause::Kind::failure, rank(), failure.message});
  }
  kept_.clear();
  const std::optional<Cause> cause = exchange_.close();
  if (cause && leads()) throw Error(from_rank(cause->rank, cause->message));
  if (cause) throw Stopped();
  return status;
}

}  // namespace nxa
