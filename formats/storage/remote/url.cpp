#include "formats/storage/remote/url.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <mutex>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::remote {
namespace {

constexpr std::string_view secret_mark = "***";

struct Secret {
  std::string origin;
  std::string user;
  std::string query;

  friend bool operator==(const Secret&, const Secret&) = default;
};

std::mutex secrets_mutex;
std::vector<Secret> secrets;

/// Two URLs may differ only in their secrets, so the marks are numbered.
std::string mark_of(std::size_t number) {
  return number == 0 ? std::string(secret_mark) : fmt::format("{}{}", secret_mark, number + 1);
}

/// Takes ":NAME" off a query. A colon in another parameter, or in a time, is the query's own.
std::string take_name(std::string& query) {
  const std::size_t colon = query.find_last_of(":&=");
  if (colon == query.npos || query[colon] != ':' || query.compare(colon, 3, "://") == 0) return "";
  const auto is_digit_at = [&](std::size_t at) {
    return at < query.size() && std::isdigit(static_cast<unsigned char>(query[at])) != 0;
  };
  if (is_digit_at(colon - 1) && is_digit_at(colon + 1) && is_digit_at(colon + 2)) return "";
  std::string name = query.substr(colon);
  query.resize(colon);
  return name;
}

/// Keys often hold a '/'. So what follows a colon, and is no port, is a password up to an '@'.
std::size_t end_of_authority(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::string_view start = text.substr(0, slash);
  const std::size_t colon = start.find(':');
  const bool has_password = colon != start.npos && start.find_first_of("@]") == start.npos &&
                            start.find_first_not_of("0123456789", colon + 1) != start.npos;
  const std::size_t at = text.find('@');
  return has_password && at != text.npos ? text.find('/', at) : slash;
}

std::string_view without_last_slashes(std::string_view address) {
  return address.substr(0, address.find_last_not_of('/') + 1);
}

}  // namespace

bool is_url(std::string_view text) {
  const std::size_t end = text.substr(0, 8).find("://");
  if (end == text.npos) return false;
  constexpr std::array schemes{"http", "https", "s3", "gs", "hf"};
  return std::ranges::count(schemes, lower_case(text.substr(0, end))) > 0;
}

Url::Url(std::string_view text) {
  const std::size_t after_scheme = text.find("://");
  if (after_scheme == text.npos) return;
  scheme = lower_case(text.substr(0, after_scheme));
  text.remove_prefix(after_scheme + 3);
  if (is_http()) {
    text = text.substr(0, text.find('#'));
    if (const std::size_t mark = text.find('?'); mark != text.npos) query = text.substr(mark + 1);
    text = text.substr(0, text.find('?'));
  }
  std::string_view authority = text.substr(0, end_of_authority(text));
  path = text.substr(authority.size());
  if (const std::size_t at = authority.rfind('@'); at != authority.npos) {
    user = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  host = authority;
}

std::string Url::origin() const {
  const std::string_view usual = scheme == "https" ? ":443" : ":80";
  const std::size_t length = host.size() - (host.ends_with(usual) ? usual.size() : 0);
  return fmt::format("{}://{}", scheme, lower_case(host.substr(0, length)));
}

std::string without_secrets(std::string_view text) {
  if (!is_url(text)) return std::string(text);
  Url url(text);
  const std::string name = take_name(url.query);
  if (!url.query.empty() || !(url.user.empty() || url.user.starts_with(secret_mark))) {
    const Secret secret{url.origin(), url.user, url.query};
    const std::scoped_lock lock(secrets_mutex);
    const std::size_t number = std::ranges::find(secrets, secret) - secrets.begin();
    if (number == secrets.size()) secrets.push_back(secret);
    url.user = mark_of(number);
  }
  return fmt::format("{}://{}{}{}{}{}", url.scheme, url.user, url.user.empty() ? "" : "@", url.host,
                     url.path, name);
}

Url with_secrets(const std::string& address) {
  Url url(address);
  const std::string mark = std::exchange(url.user, "");
  const std::scoped_lock lock(secrets_mutex);
  for (std::size_t number = 0; number < secrets.size(); ++number) {
    if (mark != mark_of(number) || secrets[number].origin != url.origin()) continue;
    url.user = secrets[number].user;
    url.query = secrets[number].query;
  }
  return url;
}

std::string address_below(std::string_view address, std::string_view key) {
  return fmt::format("{}/{}", without_last_slashes(address),
                     Url(address).is_http() ? percent_encoded(key, "/") : std::string(key));
}

std::optional<std::string> address_above(std::string_view address) {
  address = without_last_slashes(address);
  const std::size_t top =
      address.starts_with("hf:") ? end_of_repository(address) : address.find("://") + 3;
  const std::size_t slash = address.rfind('/');
  if (slash == address.npos || slash < top) return std::nullopt;
  return std::string(address.substr(0, slash));
}

std::size_t end_of_repository(std::string_view address) {
  std::size_t end = address.find("://") + 2;
  const auto pass = [&](int parts) {
    for (; parts > 0; --parts) end = std::min(address.find('/', end + 1), address.size());
  };
  const std::string kind = Url(address).host;
  pass(kind == "datasets" || kind == "spaces" ? 3 : 2);
  if (address.substr(0, end).ends_with("@refs")) pass(2);  // As in "@refs/pr/7".
  return end;
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool stays = (byte < 0x80 && std::isalnum(byte) != 0) ||
                       std::string_view("-._~").find(c) != text.npos || kept.find(c) != kept.npos;
    encoded += stays ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? char(byte) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

}  // namespace nxa::remote
