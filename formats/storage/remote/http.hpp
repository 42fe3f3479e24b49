// Requests that outlast passing faults, and follow redirects.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "formats/storage/remote/exchange.hpp"

namespace nxa::remote {

/// Gives the last response, whatever its status. Throws Error if there is none: after the retries
/// for a busy server, a reset, a stall or a short body, and at once for anything else.
[[nodiscard]] Response send(const Request& request);

/// The bytes that a partial response holds.
struct ContentRange {
  std::int64_t first = 0;
  std::int64_t past = 0;
  std::optional<std::int64_t> size;  ///< Of the whole object.
};

[[nodiscard]] std::optional<ContentRange> range_of(const Response& response);

/// "403 (AccessDenied)". Nothing else of the body is shown, as it may repeat a credential.
[[nodiscard]] std::string status_text(const Response& response);

[[nodiscard]] inline bool is_denial(const Response& response) {
  return response.status == 401 || response.status == 403;
}

}  // namespace nxa::remote
