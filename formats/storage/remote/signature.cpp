#include "formats/storage/remote/signature.hpp"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <memory>
#include <ranges>
#include <sstream>
#include <vector>

#include "base/fail.hpp"
#include "base/shared_library.hpp"
#include "formats/storage/remote/url.hpp"

namespace nxa::remote {
namespace {

using Digest = std::array<unsigned char, 32>;

struct Crypto {
  SharedLibrary library{"libcrypto.so.3"};
  NXA_LOADED_FUNCTION(EVP_sha256, decltype(::EVP_sha256))
  NXA_LOADED_FUNCTION(EVP_MD_CTX_new, decltype(::EVP_MD_CTX_new))
  NXA_LOADED_FUNCTION(EVP_MD_CTX_free, decltype(::EVP_MD_CTX_free))
  NXA_LOADED_FUNCTION(EVP_DigestInit, decltype(::EVP_DigestInit))
  NXA_LOADED_FUNCTION(EVP_DigestUpdate, decltype(::EVP_DigestUpdate))
  NXA_LOADED_FUNCTION(EVP_DigestFinal, decltype(::EVP_DigestFinal))
  NXA_LOADED_FUNCTION(HMAC, decltype(::HMAC))
};

const Crypto& crypto() try {
  static const Crypto& loaded = *new Crypto;
  return loaded;
} catch (const Error& error) {
  fail("signing for S3 needs OpenSSL 3, from the package libssl3: {}", error.message());
}

void require_hashed(bool went_well) {
  if (!went_well) fail("OpenSSL cannot compute SHA-256");
}

std::string hex_of(const Digest& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

std::string sha256_of(const Payload& payload) {
  const Crypto& ssl = crypto();
  const std::shared_ptr<EVP_MD_CTX> state(ssl.EVP_MD_CTX_new(), ssl.EVP_MD_CTX_free);
  require_hashed(state && ssl.EVP_DigestInit(state.get(), ssl.EVP_sha256()) == 1);
  std::vector<std::byte> buffer(std::min<std::int64_t>(payload.size(), 64 << 10));
  for (std::int64_t done = 0; done < payload.size(); done += std::ssize(buffer)) {
    buffer.resize(std::min(std::ssize(buffer), payload.size() - done));
    payload.read(done, buffer);
    require_hashed(ssl.EVP_DigestUpdate(state.get(), buffer.data(), buffer.size()) == 1);
  }
  Digest digest{};
  require_hashed(ssl.EVP_DigestFinal(state.get(), digest.data(), nullptr) == 1);
  return hex_of(digest);
}

template <class Key>
Digest hmac_of(const Key& key, std::string_view text) {
  Digest digest{};
  require_hashed(crypto().HMAC(crypto().EVP_sha256(), key.data(), int(key.size()),
                               reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                               digest.data(), nullptr) != nullptr);
  return digest;
}

std::string in_order(const std::string& query) {
  std::vector<std::string> parameters;
  std::istringstream all(query);
  for (std::string each; std::getline(all, each, '&');) parameters.push_back(each);
  std::ranges::sort(parameters, {},
                    [](const std::string& each) { return each.substr(0, each.find('=')); });
  return fmt::to_string(fmt::join(parameters, "&"));
}

}  // namespace

void sign(Request& request, const AwsSettings& settings, const std::string& region) {
  const Url url(request.url);
  const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::time(nullptr)));
  const std::string day = time.substr(0, 8);
  Headers own{{"host", url.host},
              {"x-amz-content-sha256", sha256_of(request.payload)},
              {"x-amz-date", time}};
  if (!settings.session_token.empty()) own["x-amz-security-token"] = settings.session_token;
  for (const auto& header : request.headers) {
    if (header.first.starts_with("x-amz-")) own.insert(header);
  }

  std::string canonical =
      fmt::format("{}\n{}\n{}\n", request.method, url.path, in_order(url.query));
  for (const auto& [name, value] : own) canonical += fmt::format("{}:{}\n", name, value);
  const std::string names = fmt::to_string(fmt::join(std::views::keys(own), ";"));
  canonical += fmt::format("\n{}\n{}", names, own["x-amz-content-sha256"]);

  const std::string scope = fmt::format("{}/{}/s3/aws4_request", day, region);
  const std::string statement =
      fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256_of({.text = canonical}));
  Digest key = hmac_of("AWS4" + settings.secret_key, day);
  for (const char* part : {region.c_str(), "s3", "aws4_request"}) key = hmac_of(key, part);
  own["authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                  settings.key_id, scope, names, hex_of(hmac_of(key, statement)));
  request.headers.merge(own);
}

}  // namespace nxa::remote
