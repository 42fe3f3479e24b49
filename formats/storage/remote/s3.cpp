// S3, and Google's public buckets, which have the same interface.
#include <algorithm>
#include <map>
#include <mutex>

#include "base/fail.hpp"
#include "formats/storage/remote/service.hpp"
#include "formats/storage/remote/signature.hpp"
#include "formats/storage/remote/url.hpp"
#include "formats/storage/remote/xml.hpp"

namespace nxa::remote {
namespace {

/// Whether it may stand in a host's name.
bool is_host_label(std::string_view text) {
  return !text.empty() &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == text.npos;
}

std::mutex regions_mutex;
std::map<std::string, std::string> regions;  // Of the buckets that lie in another than was set.

class S3Service final : public Service {
 public:
  S3Service(AwsSettings settings, std::string advice)
      : settings_(std::move(settings)), advice_(std::move(advice)) {}

  Response ask(const std::string& address, Request request) const override {
    const Url url(address);
    const std::string query = request.url.empty() ? "" : "?" + request.url;
    const auto send_in = [&](const std::string& region) {
      request.url = bucket_url(url.host, region) + percent_encoded(url.path, "/") + query;
      if (!settings_.key_id.empty()) {
        request.authorize = [&](Request& own) { sign(own, settings_, region); };
      }
      return send(request);
    };
    const std::string supposed = region_of(url.host);
    Response response = send_in(supposed);
    const std::string region = response.header("x-amz-bucket-region");
    if (response.is_success() || region == supposed || !is_host_label(region)) return response;
    std::unique_lock lock(regions_mutex);
    regions[url.host] = region;
    lock.unlock();
    return send_in(region);
  }

  std::optional<FolderEntries> list(const std::string& address, bool any_will_do) const override {
    const Url url(address);
    const std::string prefix = Url(address_below(address, "")).path.substr(1);
    const std::string query = fmt::format("delimiter=%2F&list-type=2&max-keys={}&prefix={}",
                                          any_will_do ? 2 : 1000, percent_encoded(prefix));
    FolderEntries entries;
    for (std::string more;;) {
      const Response page = ask(fmt::format("{}://{}/", url.scheme, url.host),
                                {.name = address, .url = query + more});
      if (is_denial(page) && more.empty()) return std::nullopt;
      if (!page.is_success()) fail_with(address, page);
      XmlTexts texts = parse_xml(address, page.body, "ListBucketResult");
      for (const bool is_folder : {false, true}) {
        for (const std::string& key : texts[is_folder ? "CommonPrefixes/Prefix" : "Contents/Key"]) {
          if (!key.starts_with(prefix) || key == prefix) continue;  // Some tools mark folders so.
          entries.push_back(
              {key.substr(prefix.size(), key.size() - prefix.size() - int{is_folder}), is_folder});
        }
      }
      if (texts["IsTruncated"] != std::vector<std::string>{"true"}) return entries;
      if (any_will_do && !entries.empty()) return entries;
      const std::vector<std::string>& token = texts["NextContinuationToken"];
      const std::string next =
          token.empty() ? "" : "&continuation-token=" + percent_encoded(token[0]);
      if (next.empty() || next == more) fail("{}: the server's listing breaks off", address);
      more = next;
    }
  }

 private:
  std::string advice() const override { return advice_; }

  std::string region_of(const std::string& bucket) const {
    const std::scoped_lock lock(regions_mutex);
    const auto found = regions.find(bucket);
    return found != regions.end() ? found->second : settings_.region;
  }

  /// A name with points would not match Amazon's certificate.
  std::string bucket_url(const std::string& bucket, const std::string& region) const {
    if (!settings_.endpoint.empty()) return settings_.endpoint + '/' + percent_encoded(bucket);
    if (!is_host_label(region)) fail("'{}' is no AWS region", region);
    const std::string host =
        fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
    return is_host_label(bucket) ? fmt::format("https://{}.{}", bucket, host)
                                 : fmt::format("https://{}/{}", host, percent_encoded(bucket));
  }

  AwsSettings settings_;
  std::string advice_;
};

}  // namespace

ServicePtr s3_service() {
  AwsSettings settings = aws_settings();
  std::string advice = "; check the name, and what the AWS credentials allow";
  if (settings.key_id.empty()) {
    advice =
        "; no AWS keys are set, so the request was anonymous. For a role or single sign-on, "
        "`aws configure export-credentials --format env` gives some";
  }
  return std::make_shared<S3Service>(std::move(settings), std::move(advice));
}

ServicePtr google_service() {
  const std::string given = environment({"STORAGE_EMULATOR_HOST"});
  return std::make_shared<S3Service>(
      AwsSettings{.endpoint = given.empty() ? "https://storage.googleapis.com"
                                            : checked_endpoint("STORAGE_EMULATOR_HOST", given)},
      "; nxa reads only public buckets there");
}

}  // namespace nxa::remote
