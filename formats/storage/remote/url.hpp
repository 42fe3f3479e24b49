// The addresses of remote files: "https://host/a", "s3://bucket/a", "hf://owner/model/a".
//
// A URL's query and password are secrets. An address has a mark such as "***@" in their place, so
// it can be printed, and has a suffix and a folder as a path does.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nxa::remote {

[[nodiscard]] bool is_url(std::string_view text);

/// The address for what a user has typed, with any ":NAME" after it. Other text, and an address,
/// stay as they are.
[[nodiscard]] std::string without_secrets(std::string_view text);

struct Url {
  explicit Url(std::string_view text);

  std::string scheme;  ///< In lower case.
  std::string user;    ///< With the password.
  std::string host;    ///< With the port. Or a bucket, or a model's owner.
  std::string path;    ///< Empty, or from its '/' on.
  std::string query;   ///< Only HTTP has one.

  [[nodiscard]] bool is_http() const { return scheme == "http" || scheme == "https"; }

  /// What two URLs of one server have in common.
  [[nodiscard]] std::string origin() const;
};

/// An address with its secrets again.
[[nodiscard]] Url with_secrets(const std::string& address);

/// The address of `key` in the folder at `address`. The key is text, and not a part of a URL.
[[nodiscard]] std::string address_below(std::string_view address, std::string_view key);

/// Nothing for a server, a bucket or a model.
[[nodiscard]] std::optional<std::string> address_above(std::string_view address);

/// With "%XX" for all but letters, digits, "-._~" and the characters in `kept`.
[[nodiscard]] std::string percent_encoded(std::string_view text, std::string_view kept = "");
[[nodiscard]] std::string percent_decoded(std::string_view text);

/// Where a model's files start in an address on the hub.
[[nodiscard]] std::size_t end_of_repository(std::string_view address);

}  // namespace nxa::remote
