// One HTTP request and its response, through libcurl, which is loaded on first use.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace nxa::remote {

/// The names are in lower case.
using Headers = std::map<std::string, std::string>;

/// What a request sends: a part of a file, or else a text.
struct Payload {
  const File* file = nullptr;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  std::string text;

  [[nodiscard]] std::int64_t size() const { return file != nullptr ? bytes : std::ssize(text); }

  /// Fills `to` from its byte `first` on.
  void read(std::int64_t first, std::span<std::byte> to) const;
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;      ///< Unless a receiver has taken it.
  std::string url;       ///< Where it came from.
  std::string location;  ///< Where it redirects to.
  bool was_retried = false;
  bool is_from_elsewhere = false;  ///< From another server than was asked.

  [[nodiscard]] bool is_success() const { return status / 100 == 2; }

  /// "" if there is none.
  [[nodiscard]] std::string header(const std::string& name) const;
  [[nodiscard]] std::optional<std::int64_t> number_in(const std::string& name) const;
  [[nodiscard]] std::optional<std::chrono::sys_seconds> time_in(const std::string& name) const;
};

/// Takes the bytes of a body in order.
using TakeBytes = std::function<void(std::span<const std::byte>)>;

struct Request {
  std::string name;  ///< For messages, which never show the URL.
  std::string method = "GET";
  std::string url;
  Headers headers;
  std::string login;  ///< "user:password"
  Payload payload;

  /// Adds credentials. It is called only for the server of the first URL.
  std::function<void(Request&)> authorize;

  /// Called when a successful response begins, and so again if it is retried. If it gives null, the
  /// body is not wanted.
  std::function<TakeBytes(const Response&)> receive;

  bool retries = true;
};

/// Why there is no whole response.
struct Breakoff {
  enum class Kind { passing, stall, unreachable, lasting };

  Kind kind{};
  std::string cause;
};

/// Makes one attempt, and follows no redirect. Throws only what the request's functions do.
[[nodiscard]] std::optional<Breakoff> exchange(const Request& request, Response& response);

/// The value of the first of these variables that is set, or else "".
[[nodiscard]] std::string environment(std::initializer_list<const char*> names);

}  // namespace nxa::remote
