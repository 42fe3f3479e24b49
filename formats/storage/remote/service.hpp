// What differs between a web server, S3 and a model hub.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/storage/remote/http.hpp"
#include "nxa/error.hpp"

namespace nxa::remote {

/// The server has answered 401 or 403. Some do so for all that is absent.
class Denied : public Error {
 public:
  using Error::Error;
};

struct FolderEntry {
  std::string name;
  bool is_folder = false;
};

using FolderEntries = std::vector<FolderEntry>;

/// Safe from many threads.
class Service {
 public:
  virtual ~Service() = default;

  /// Sends a request for the object at `address`, with the credentials. Its `url` holds only a
  /// query.
  [[nodiscard]] virtual Response ask(const std::string& address, Request request) const = 0;

  /// What a folder holds, or with `any_will_do` a few of those. Nothing if the server does not
  /// tell.
  [[nodiscard]] virtual std::optional<FolderEntries> list(const std::string& address,
                                                          bool any_will_do) const = 0;

  /// Throws the Error for a response that is no success.
  [[noreturn]] void fail_with(std::string_view name, const Response& response) const;

 protected:
  /// What may help after a denial: "; set HF_TOKEN".
  [[nodiscard]] virtual std::string advice() const { return ""; }
};

using ServicePtr = std::shared_ptr<const Service>;

/// With the settings and credentials that the user has for it. It serves all addresses of the same
/// scheme.
[[nodiscard]] ServicePtr service_for(const std::string& address);

[[nodiscard]] ServicePtr s3_service();
[[nodiscard]] ServicePtr google_service();
[[nodiscard]] ServicePtr hub_service();

/// The text of a file of settings; "" if there is none.
[[nodiscard]] std::string settings_in(const std::string& path);

/// A server's URL from the variable or setting `what`, without a last '/'.
[[nodiscard]] std::string checked_endpoint(std::string_view what, std::string url);

}  // namespace nxa::remote
