#include "formats/storage/remote/service.hpp"

#include <fstream>
#include <sstream>

#include "base/fail.hpp"
#include "formats/storage/remote/url.hpp"

namespace nxa::remote {
namespace {

class WebService final : public Service {
 public:
  Response ask(const std::string& address, Request request) const override {
    // What users type may have spaces, beside the escapes that it has already.
    constexpr std::string_view in_urls = "%/:@!$&'()*+,;=?[]";
    const Url url = with_secrets(address);
    request.url =
        fmt::format("{}://{}{}{}{}", url.scheme, url.host, percent_encoded(url.path, in_urls),
                    url.query.empty() ? "" : "?", percent_encoded(url.query, in_urls));
    request.authorize = [&](Request& own) { own.login = percent_decoded(url.user); };
    return send(request);
  }

  std::optional<FolderEntries> list(const std::string& /*address*/,
                                    bool /*any_will_do*/) const override {
    return std::nullopt;
  }
};

}  // namespace

void Service::fail_with(std::string_view name, const Response& response) const {
  const Message message = compose("{}: the server answers {}{}", name, status_text(response),
                                  is_denial(response) ? advice() : "");
  if (is_denial(response)) throw Denied(message);
  throw Error(message);
}

ServicePtr service_for(const std::string& address) {
  const Url url(address);
  if (url.host.empty()) fail("{}: it names no {}", address, url.is_http() ? "host" : "place");
  if (url.is_http()) return std::make_shared<WebService>();
  if (!url.user.empty()) fail("{}: only an HTTP address can hold a user and password", address);
  return url.scheme == "s3" ? s3_service() : url.scheme == "gs" ? google_service() : hub_service();
}

std::string settings_in(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string checked_endpoint(std::string_view what, std::string url) {
  const Url parts(url);
  if (!parts.is_http() || parts.host.empty() || !parts.user.empty() || !parts.query.empty()) {
    fail("{} must be a URL such as https://HOST, without a password or a query", what);
  }
  while (url.ends_with('/')) url.pop_back();
  return url;
}

}  // namespace nxa::remote
