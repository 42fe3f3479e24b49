// Requests and replies between ranks, from any thread. One thread of its own drives the transport,
// and a few others answer requests.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "base/cargo.hpp"
#include "team/transport.hpp"

namespace nxa {

/// Another rank has failed, and tells why. It is no Error, so that nothing takes it for its own.
class Stopped : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "another rank has failed"; }
};

class Exchange {
 public:
  /// May be called later, and from any thread.
  using Reply = std::function<void(Packet)>;

  /// It must not wait for another rank. What it throws, the caller gets as an Error.
  using Handler = std::function<void(int from, Packet request, const Reply& reply)>;

  class Service;
  class Calls;

  explicit Exchange(std::unique_ptr<Transport> transport);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// A letter waits under its sender and number until it is fetched.
  void post(int to, std::int64_t number, Packet letter);
  [[nodiscard]] Packet fetch(int from, std::int64_t number);

  /// Why the job ends. Of several, rank 0 keeps the most telling.
  struct Cause {
    enum class Kind { consequence, disagreement, failure };

    Kind kind = Kind::consequence;
    int rank = 0;
    Message message;

    void carry(Cargo& cargo) { cargo(kind, rank, message); }
  };

  /// Makes all that waits, on any rank, throw Stopped.
  void stop(const Cause& cause);
  void throw_if_stopped() const;

  /// Waits for all ranks to close. Rank 0 gets the cause, if one has stopped.
  /// The transport lives on until this is destroyed.
  std::optional<Cause> close();

 private:
  enum class Kind : std::int64_t { request, reply, refusal, letter, stop };

  /// It follows a packet's bytes, so that it comes off without moving them.
  struct Tail {
    Kind kind{};
    std::int64_t number = 0;  // Of a call or a letter.
    std::int64_t service = 0;
  };

  struct Parcel {
    int peer = 0;
    Tail tail;
    Packet packet;
  };

  struct Offer {
    Handler handler;
    int users = 0;
  };

  struct Awaited {
    Calls* calls = nullptr;
    std::function<void(Packet)> take;
  };

  using Lock = std::unique_lock<std::mutex>;

  // These three need the lock.
  void send(Parcel parcel);
  void deliver(Parcel parcel);
  void take_stop(Cause cause);

  void drive();
  [[nodiscard]] bool move_parcels(Lock& lock);
  void serve();
  void answer(Parcel request, const Handler& handler);

  /// Throws Stopped if that comes first.
  void await(Lock& lock, const std::function<bool()>& is_there);

  std::unique_ptr<Transport> transport_;
  int rank_;
  int size_;

  mutable std::mutex mutex_;
  std::condition_variable has_outgoing_;
  std::condition_variable has_requests_;
  std::condition_variable changed_;
  std::vector<Parcel> outgoing_;
  std::deque<Parcel> requests_;
  std::int64_t request_bytes_ = 0;
  std::int64_t unsent_bytes_ = 0;  // Of all but requests.
  std::map<std::pair<int, std::int64_t>, Packet> letters_;
  std::map<std::int64_t, Offer> offers_;
  std::map<std::int64_t, Awaited> awaited_;
  std::int64_t services_ = 0;
  std::int64_t calls_ = 0;
  std::optional<Cause> cause_;
  bool is_closing_ = false;

  std::vector<std::jthread> threads_;
};

/// Answers requests while it lives. All ranks make theirs in the same order, by which they find
/// each other, and call one only when its rank is known to have it.
class Exchange::Service {
 public:
  Service(Exchange& exchange, Handler handler);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  [[nodiscard]] Packet call(int rank, Packet request) const;

  /// Waits for nothing.
  void tell(int rank, Packet request) const;

 private:
  friend class Calls;

  Exchange& exchange_;
  std::int64_t number_;
};

/// Requests that are under way side by side.
class Exchange::Calls {
 public:
  explicit Calls(const Service& service) : service_(service), exchange_(service.exchange_) {}
  Calls(const Calls&) = delete;
  Calls& operator=(const Calls&) = delete;
  ~Calls();

  /// `take` gets the reply on another thread. It must be quick, and not throw.
  void start(int rank, Packet request, std::function<void(Packet)> take);

  /// Until no more than `left` are under way. Throws the first failure.
  void wait(std::int64_t left = 0);

 private:
  friend class Exchange;

  const Service& service_;
  Exchange& exchange_;
  std::int64_t under_way_ = 0;
  std::exception_ptr failure_;
};

}  // namespace nxa
