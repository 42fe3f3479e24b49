// A model hub with Hugging Face's interface.
#include "attributes/json_value.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/storage/remote/service.hpp"
#include "formats/storage/remote/url.hpp"

namespace nxa::remote {
namespace {

std::string hub_token() {
  std::string token = environment({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  std::string cache = environment({"XDG_CACHE_HOME"});
  std::string home = environment({"HF_HOME"});
  std::string file = environment({"HF_TOKEN_PATH"});
  if (cache.empty()) cache = environment({"HOME"}) + "/.cache";
  if (home.empty()) home = cache + "/huggingface";
  if (file.empty()) file = home + "/token";
  if (token.empty()) token = settings_in(file);
  std::erase_if(token, [](char c) { return c == ' ' || c == '\r' || c == '\n'; });
  return token;
}

/// The parts of an address, as they stand in URLs.
struct HubPlace {
  explicit HubPlace(const std::string& address) {
    const std::size_t start = address.find("://") + 3;
    const std::size_t end = end_of_repository(address);
    const std::string named = address.substr(start, end - start);
    const std::size_t at = named.find('@');
    repository = percent_encoded(named.substr(0, at), "/");
    if (at != named.npos) revision = percent_encoded(named.substr(at + 1), "%");
    path = percent_encoded(clean_name(address.substr(end)), "/");
    if (repository.find('/') == repository.npos || repository.ends_with('/')) {
      fail("{}: a model is named as hf://OWNER/MODEL", address);
    }
  }

  [[nodiscard]] bool is_model() const { return std::ranges::count(repository, '/') == 1; }

  std::string repository;
  std::string revision = "main";
  std::string path;
};

/// The URL in a header such as `<https://...>; rel="next"`, or "".
std::string next_page(const std::string& links) {
  const std::size_t end = links.rfind('>', links.find("rel=\"next\""));
  if (links.find("rel=\"next\"") == links.npos || end == links.npos) return "";
  const std::size_t start = links.rfind('<', end) + 1;
  return links.substr(start, end - start);
}

class HubService final : public Service {
 public:
  Response ask(const std::string& address, Request request) const override {
    const HubPlace place(address);
    request.url =
        fmt::format("{}/{}/resolve/{}/{}", endpoint_, place.repository, place.revision, place.path);
    return send_with_token(std::move(request));
  }

  std::optional<FolderEntries> list(const std::string& address,
                                    bool /*any_will_do*/) const override {
    const HubPlace place(address);
    std::string url =
        fmt::format("{}/api/{}{}/tree/{}", endpoint_, place.is_model() ? "models/" : "",
                    place.repository, join_names(place.revision, place.path));
    FolderEntries entries;
    while (!url.empty()) {
      const Response page = send_with_token({.name = address, .url = url});
      if (page.status == 404 && entries.empty()) return std::nullopt;
      if (!page.is_success()) fail_with(address, page);
      const std::size_t before = entries.size();
      try {
        const JsonValue listed = parse_json(page.body);
        for (const JsonValue& entry : listed.list()) {
          entries.push_back(
              {last_part(entry.at("path").string()), entry.at("type").text() == "directory"});
        }
      } catch (const Error& error) {
        fail("{}: the hub's listing is not understood: {}", address, error.message());
      }
      url = entries.size() > before ? next_page(page.header("link")) : "";
    }
    return entries;
  }

 private:
  std::string advice() const override {
    return token_.empty() ? "; check the name, and set HF_TOKEN if it is private or gated"
                          : "; check the name, and that the token has access to it";
  }

  Response send_with_token(Request request) const {
    if (!token_.empty() && Url(request.url).origin() == Url(endpoint_).origin()) {
      request.authorize = [this](Request& own) {
        own.headers["authorization"] = "Bearer " + token_;
      };
    }
    return send(request);
  }

  static std::string endpoint() {
    const std::string given = environment({"HF_ENDPOINT"});
    return given.empty() ? "https://huggingface.co" : checked_endpoint("HF_ENDPOINT", given);
  }

  std::string endpoint_ = endpoint();
  std::string token_ = hub_token();
};

}  // namespace

ServicePtr hub_service() { return std::make_shared<HubService>(); }

}  // namespace nxa::remote
