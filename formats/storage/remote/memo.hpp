#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace nxa::remote {

/// The latest answers of a server, failures too, by address. Safe from many threads: one of them
/// asks, and the others wait for its answer.
template <class Answer>
class Memo {
 public:
  explicit Memo(std::size_t capacity) : capacity_(capacity) {}

  Answer get(const std::string& address, const std::function<Answer()>& ask) {
    std::unique_lock lock(mutex_);
    const auto [entry, is_new] = answers_.try_emplace(address);
    if (is_new) {
      entry->second = std::async(std::launch::deferred, ask);
      order_.push_back(address);
    }
    const std::shared_future<Answer> answer = entry->second;
    for (; order_.size() > capacity_; order_.pop_front()) answers_.erase(order_.front());
    lock.unlock();
    return answer.get();
  }

  std::optional<Answer> find(const std::string& address) {
    std::unique_lock lock(mutex_);
    const auto entry = answers_.find(address);
    if (entry == answers_.end()) return std::nullopt;
    const std::shared_future<Answer> answer = entry->second;
    lock.unlock();
    return answer.get();
  }

  void forget(const std::string& prefix) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(answers_, [&](const auto& each) { return each.first.starts_with(prefix); });
    std::erase_if(order_, [&](const std::string& each) { return each.starts_with(prefix); });
  }

 private:
  std::size_t capacity_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<Answer>> answers_;
  std::deque<std::string> order_;
};

}  // namespace nxa::remote
