// Writing one object to S3, all or nothing.
#pragma once

#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "formats/storage/remote/service.hpp"
#include "formats/storage/remote/undo.hpp"
#include "nxa/error.hpp"

namespace nxa::remote {

/// Throws Error unless nxa writes to such an address.
[[nodiscard]] ServicePtr service_to_write(const std::string& address);

/// Jobs that run beside their caller, so many at a time. Safe from many threads.
class Errands {
 public:
  explicit Errands(std::size_t most) : most_(most) {}

  /// These two throw the failure of an earlier job.
  void start(std::function<void()> job);
  void finish();

 private:
  std::size_t most_;
  std::mutex mutex_;
  std::deque<std::future<void>> running_;
};

/// What must be so at the address when an object takes it.
struct Precondition {
  bool may_exist = false;
  std::string etag;  ///< If not "", just this version may.
};

/// It was not so, and nothing has been written.
class Preempted : public Error {
 public:
  using Error::Error;
};

/// A small object takes one request. A larger one goes in parts, which nothing can read before
/// complete() joins them, and which the destructor else removes.
class Upload {
 public:
  Upload(ServicePtr service, std::string address, Precondition precondition);
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  ~Upload();

  /// Appends bytes. Each part waits in $TMPDIR until it has been sent.
  void write(std::span<const std::byte> bytes);

  /// Sends what is left of those.
  void complete();

  /// Sends all of `file` instead.
  void complete_with(const File& file);

 private:
  void send_part(std::shared_ptr<const File> file, std::int64_t offset, std::int64_t bytes);
  void begin_parts();
  void join_parts();
  void put(const File& file);
  void abort() noexcept;
  void conclude(Request request) const;
  [[nodiscard]] bool has_arrived() const;
  void require_success(const Response& response) const;

  ServicePtr service_;
  std::string address_;
  Precondition precondition_;
  std::string mark_;  // In the object's metadata, to tell it from another writer's.
  std::shared_ptr<File> part_;
  std::int64_t part_size_ = 0;
  std::string id_query_;  // "" unless there are parts to remove.
  std::deque<std::string> etags_;
  std::optional<UndoOnSignal> undo_;
  std::optional<Errands> parts_;
};

/// Throws Error if the server refuses.
void remove(const Service& service, const std::string& address, bool retries = true);

}  // namespace nxa::remote
