#include "team/exchange.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

#include "base/fail.hpp"

namespace nxa {
namespace {

using namespace std::chrono_literals;

constexpr int serving_threads = 4;

/// Past this many bytes of requests, a rank takes no more, and of replies it makes no more.
constexpr std::int64_t most_waiting_bytes = 4 << 20;
constexpr std::size_t most_packet_bytes = INT32_MAX - 64;

// MPI's own waits spin on a core that the kernels need, so the driver sleeps between polls.
constexpr auto shortest_pause = 10us;
constexpr auto longest_pause_in_transfers = 150us;
constexpr auto longest_pause = 1000us;

}  // namespace

Exchange::Exchange(std::unique_ptr<Transport> transport)
    : transport_(std::move(transport)), rank_(transport_->rank()), size_(transport_->size()) {
  threads_.emplace_back([this] { drive(); });
  for (int i = 0; i < serving_threads; ++i) threads_.emplace_back([this] { serve(); });
}

// NOLINTNEXTLINE(bugprone-exception-escape): send() throws only for a huge packet.
Exchange::~Exchange() {
  if (threads_.empty()) return;
  stop({.rank = rank_});
  close();
}

void Exchange::send(Parcel parcel) {
  if (is_closing_) return;
  if (parcel.peer == rank_) return deliver(std::move(parcel));
  if (parcel.packet.size() > most_packet_bytes) fail("cannot send 2 GiB to another rank at once");
  if (parcel.tail.kind != Kind::request) unsent_bytes_ += std::ssize(parcel.packet);
  outgoing_.push_back(std::move(parcel));
  has_outgoing_.notify_one();
}

void Exchange::deliver(Parcel parcel) {
  auto& [from, tail, packet] = parcel;
  if (tail.kind == Kind::request) {
    if (is_closing_) return;
    request_bytes_ += std::ssize(packet);
    requests_.push_back(std::move(parcel));
    return has_requests_.notify_one();
  }
  if (tail.kind == Kind::stop) {
    take_stop(unpacked_as<Cause>(packet));
  } else if (tail.kind == Kind::letter) {
    letters_[{from, tail.number}] = std::move(packet);
  } else if (const auto awaited = awaited_.extract(tail.number)) {
    Calls& calls = *awaited.mapped().calls;
    --calls.under_way_;
    if (tail.kind == Kind::reply) {
      awaited.mapped().take(std::move(packet));
    } else if (!calls.failure_) {
      // A service is gone only if its rank has failed.
      calls.failure_ = packet.empty()
                           ? std::make_exception_ptr(Stopped())
                           : std::make_exception_ptr(Error(unpacked_as<Message>(packet)));
    }
  }
  changed_.notify_all();
}

void Exchange::take_stop(Cause cause) {
  for (int other = 1; rank_ == 0 && !cause_ && other < size_; ++other) {
    send({other, {Kind::stop}, packed(Cause())});
  }
  const auto weight = [](const Cause& each) { return std::pair(each.kind, -each.rank); };
  if (!cause_ || weight(cause) > weight(*cause_)) cause_ = std::move(cause);
}

void Exchange::drive() {
  Lock lock(mutex_);
  for (auto pause = shortest_pause;; pause *= 2) {
    if (move_parcels(lock)) pause = shortest_pause;
    if (!outgoing_.empty()) continue;
    const Transport::Load load = transport_->load();
    if (std::exchange(unsent_bytes_, load.other_bytes) >= most_waiting_bytes) {
      has_requests_.notify_all();
    }
    if (is_closing_ && transport_->close()) return;
    pause = std::min(pause, load.transfers > 0 ? longest_pause_in_transfers : longest_pause);
    has_outgoing_.wait_for(lock, pause);
  }
}

/// Returns whether any went out or came in.
bool Exchange::move_parcels(Lock& lock) {
  std::vector<Parcel> leaving = std::exchange(outgoing_, {});
  bool has_moved = !leaving.empty();
  lock.unlock();
  for (auto& [to, tail, packet] : leaving) {
    const std::span bytes = std::as_bytes(std::span(&tail, 1));
    packet.reserve(packet.size() + bytes.size());
    packet.insert(packet.end(), bytes.begin(), bytes.end());
    transport_->send(
        to, tail.kind == Kind::request ? Transport::Lane::requests : Transport::Lane::others,
        std::move(packet));
  }
  lock.lock();
  while (true) {
    const bool takes_requests = is_closing_ || request_bytes_ < most_waiting_bytes;
    lock.unlock();
    std::optional<Transport::Arrival> arrival = transport_->poll(takes_requests);
    lock.lock();
    if (!arrival) return has_moved;
    Parcel parcel{.peer = arrival->from, .packet = std::move(arrival->packet)};
    const std::size_t length = parcel.packet.size() - sizeof(Tail);
    std::memcpy(&parcel.tail, &parcel.packet[length], sizeof(Tail));
    parcel.packet.resize(length);
    deliver(std::move(parcel));
    has_moved = true;
  }
}

void Exchange::serve() {
  Lock lock(mutex_);
  while (true) {
    has_requests_.wait(lock, [&] {
      return is_closing_ || (!requests_.empty() && unsent_bytes_ < most_waiting_bytes);
    });
    if (is_closing_) return;
    Parcel request = std::move(requests_.front());
    requests_.pop_front();
    const std::int64_t bytes = std::ssize(request.packet);
    if (const auto offer = offers_.find(request.tail.service); offer != offers_.end()) {
      ++offer->second.users;
      lock.unlock();
      answer(std::move(request), offer->second.handler);
      lock.lock();
      if (--offer->second.users == 0) changed_.notify_all();
    } else {
      send({request.peer, {Kind::refusal, request.tail.number}});
    }
    request_bytes_ -= bytes;
  }
}

void Exchange::answer(Parcel request, const Handler& handler) {
  const auto answer_with = [this, to = request.peer, call = request.tail.number](Kind kind,
                                                                                 Packet packet) {
    const Lock lock(mutex_);
    if (call != 0) send({to, {kind, call}, std::move(packet)});
  };
  try {
    handler(request.peer, std::move(request.packet), std::bind_front(answer_with, Kind::reply));
  } catch (const Error& error) {
    answer_with(Kind::refusal, packed(error.message()));
  } catch (const std::exception& error) {
    answer_with(Kind::refusal, packed(Message(error.what())));
  }
}

void Exchange::await(Lock& lock, const std::function<bool()>& is_there) {
  changed_.wait(lock, [&] { return cause_ || is_there(); });
  if (!is_there()) throw Stopped();
}

void Exchange::post(int to, std::int64_t number, Packet letter) {
  const Lock lock(mutex_);
  send({to, {Kind::letter, number}, std::move(letter)});
}

Packet Exchange::fetch(int from, std::int64_t number) {
  Lock lock(mutex_);
  await(lock, [&] { return letters_.contains({from, number}); });
  return std::move(letters_.extract({from, number}).mapped());
}

void Exchange::stop(const Cause& cause) {
  Lock lock(mutex_);
  send({0, {Kind::stop}, packed(cause)});
  changed_.wait(lock, [&] { return cause_.has_value(); });
}

void Exchange::throw_if_stopped() const {
  const Lock lock(mutex_);
  if (cause_) throw Stopped();
}

std::optional<Exchange::Cause> Exchange::close() {
  Lock lock(mutex_);
  is_closing_ = true;
  has_requests_.notify_all();
  has_outgoing_.notify_one();
  lock.unlock();
  threads_.clear();
  return cause_;
}

Exchange::Service::Service(Exchange& exchange, Handler handler) : exchange_(exchange) {
  const Lock lock(exchange_.mutex_);
  number_ = ++exchange_.services_;
  exchange_.offers_[number_].handler = std::move(handler);
}

Exchange::Service::~Service() {
  Lock lock(exchange_.mutex_);
  exchange_.changed_.wait(lock, [&] { return exchange_.offers_[number_].users == 0; });
  exchange_.offers_.erase(number_);
}

Packet Exchange::Service::call(int rank, Packet request) const {
  Packet reply;
  Calls calls(*this);
  calls.start(rank, std::move(request), [&](Packet packet) { reply = std::move(packet); });
  calls.wait();
  return reply;
}

void Exchange::Service::tell(int rank, Packet request) const {
  const Lock lock(exchange_.mutex_);
  exchange_.send({rank, {Kind::request, 0, number_}, std::move(request)});
}

Exchange::Calls::~Calls() {
  const Lock lock(exchange_.mutex_);
  if (under_way_ == 0) return;
  std::erase_if(exchange_.awaited_, [&](const auto& each) { return each.second.calls == this; });
}

void Exchange::Calls::start(int rank, Packet request, std::function<void(Packet)> take) {
  const Lock lock(exchange_.mutex_);
  const std::int64_t number = ++exchange_.calls_;
  exchange_.awaited_[number] = {this, std::move(take)};
  ++under_way_;
  exchange_.send({rank, {Kind::request, number, service_.number_}, std::move(request)});
}

void Exchange::Calls::wait(std::int64_t left) {
  Lock lock(exchange_.mutex_);
  exchange_.await(lock, [&] { return under_way_ <= left || failure_; });
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace nxa
