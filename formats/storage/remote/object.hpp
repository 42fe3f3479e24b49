// One version of a remote object, and the requests for its bytes.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/storage/file_version.hpp"
#include "formats/storage/remote/service.hpp"

namespace nxa::remote {

/// Bytes that are wanted, and where they go.
struct Piece {
  std::int64_t offset = 0;
  std::span<std::byte> to;

  [[nodiscard]] std::int64_t past() const { return offset + std::ssize(to); }
};

/// Safe from many threads. A server that ignores ranges has the object copied to $TMPDIR.
class Object {
 public:
  /// One request, which leaves up to `head_bytes` from its start in `head`. Null after a 404.
  [[nodiscard]] static std::shared_ptr<Object> open(ServicePtr service, const std::string& address,
                                                    std::int64_t head_bytes,
                                                    std::vector<std::byte>& head);

  Object(ServicePtr service, std::string address)
      : service_(std::move(service)), address_(std::move(address)) {}

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] std::int64_t size() const { return size_; }

  /// Throws the failure of an earlier fetch, which a library may have passed over.
  [[nodiscard]] FileVersion version() const;

  /// The server's time when it was opened, if it tells.
  [[nodiscard]] FileVersion::Time opened_at() const { return opened_at_; }

  /// Whether it is a web server's page about a folder.
  [[nodiscard]] bool is_index_page() const { return is_index_page_; }

  /// What a write can require of the version that it replaces.
  [[nodiscard]] const std::string& etag() const { return etag_; }

  [[nodiscard]] bool is_spooled() const;

  /// One request for pieces that follow each other, with the gaps between them. Throws Error if the
  /// object has changed.
  void fetch(std::span<const Piece> pieces);

 private:
  [[nodiscard]] Response get(Request request);
  [[nodiscard]] bool open_with(const std::string& range, std::int64_t head_bytes,
                               std::vector<std::byte>& head);
  void learn(const Response& response);
  void require_same(const Response& response, std::optional<std::int64_t> size) const;

  /// Returns the offset that it has come to, or nothing if the server ignores the range.
  [[nodiscard]] std::optional<std::int64_t> fetch_from(std::int64_t first,
                                                       std::span<const Piece> pieces);
  void spool();

  ServicePtr service_;
  std::string address_;
  std::int64_t size_ = 0;
  std::string etag_;
  std::string modified_;
  FileVersion::Time written_at_;
  FileVersion::Time opened_at_;
  bool is_index_page_ = false;

  mutable std::mutex mutex_;
  std::string elsewhere_;  // Where another server has it, which saves the redirect.
  std::exception_ptr failure_;
  std::optional<File> spool_;
  std::mutex spooling_;
};

}  // namespace nxa::remote
