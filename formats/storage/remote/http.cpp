#include "formats/storage/remote/http.hpp"

#include <algorithm>
#include <cctype>
#include <cinttypes>
#include <cstdio>
#include <random>
#include <thread>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/storage/remote/url.hpp"

namespace nxa::remote {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr int most_redirects = 10;
constexpr Seconds longest_wait = 5min;

/// With waits that double from 0.1 s, eight attempts take about ten seconds.
int most_attempts(Breakoff::Kind kind) {
  if (kind == Breakoff::Kind::lasting) return 1;
  return kind == Breakoff::Kind::passing ? 8 : 4;
}

/// S3's name for what went wrong.
std::string error_code(const Response& response) {
  const std::size_t tag = response.body.find("<Code>", response.body.find("<Error>"));
  if (tag == std::string::npos) return "";
  const std::string code = response.body.substr(tag + 6, 48);
  return {code.begin(),
          std::ranges::find_if(code, [](unsigned char c) { return std::isalnum(c) == 0; })};
}

/// S3 tells of some passing faults only in the body.
bool is_passing(const Response& response) {
  const std::string code = error_code(response);
  return response.status == 408 || response.status == 429 ||
         (response.status >= 500 && response.status != 501) || code == "RequestTimeout" ||
         code == "InternalError" || code == "SlowDown" || code == "ConditionalRequestConflict";
}

Seconds wait_before(int attempt, const Response& response) {
  thread_local std::minstd_rand random(std::random_device{}());
  Seconds wait = 0.1s * (1 << (attempt - 1)) * std::uniform_real_distribution(0.5, 1.0)(random);
  if (const auto seconds = response.number_in("retry-after")) {
    wait = std::max(wait, Seconds(double(*seconds)));
  } else if (const auto time = response.time_in("retry-after")) {
    wait = std::max<Seconds>(wait, *time - std::chrono::system_clock::now());
  }
  return wait;
}

/// A body that ends with its connection may be short without the library's noticing.
std::optional<Breakoff> exchange_whole(Request request, Response& response) {
  std::optional<std::int64_t> received;
  if (request.receive) {
    request.receive = [&, receive = request.receive](const Response& begun) -> TakeBytes {
      const TakeBytes take = receive(begun);
      if (!take) return nullptr;
      received = 0;
      return [&, take](std::span<const std::byte> bytes) {
        take(bytes);
        *received += std::ssize(bytes);
      };
    };
  }
  if (std::optional<Breakoff> breakoff = exchange(request, response)) return breakoff;
  if (is_passing(response)) {
    return Breakoff{Breakoff::Kind::passing, "the server answers " + status_text(response)};
  }
  const std::optional<ContentRange> range = range_of(response);
  if (received && range && *received != range->past - range->first) {
    return Breakoff{Breakoff::Kind::passing, "the server's answer is cut off"};
  }
  return std::nullopt;
}

Response send_to(const Request& first, const std::string& url) {
  const bool is_own = Url(url).origin() == Url(first.url).origin();
  for (int attempt = 1;; ++attempt) {
    Request request = first;
    request.url = url;
    if (is_own && first.authorize) first.authorize(request);
    Response response;
    const std::optional<Breakoff> breakoff = exchange_whole(std::move(request), response);
    response.was_retried = attempt > 1;
    response.is_from_elsewhere = !is_own;
    if (!breakoff) return response;

    const Seconds wait = wait_before(attempt, response);
    if (attempt >= most_attempts(breakoff->kind) || !first.retries || wait > longest_wait) {
      fail("{}: {}: {}{}", first.name, Url(url).host, breakoff->cause,
           wait > longest_wait ? fmt::format(", and to try again in {:.0f} s", wait.count())
           : attempt > 1       ? fmt::format(", after {} attempts", attempt)
                               : "");
    }
    std::this_thread::sleep_for(wait);
  }
}

}  // namespace

Response send(const Request& request) {
  std::string url = request.url;
  for (int redirects = 0; redirects <= most_redirects; ++redirects) {
    Response response = send_to(request, url);
    if (response.location.empty() || request.method != "GET") return response;
    const Url next(response.location);
    if (next.scheme != "https" && !(next.scheme == "http" && Url(url).scheme == "http")) {
      fail("{}: it redirects from {} to {}, which nxa does not follow", request.name,
           Url(url).scheme, next.scheme.empty() ? "something else" : next.scheme);
    }
    url = std::move(response.location);
  }
  fail("{}: it redirects more than {} times", request.name, most_redirects);
}

std::optional<ContentRange> range_of(const Response& response) {
  ContentRange range;
  std::int64_t size = 0;
  // NOLINTNEXTLINE(cert-err34-c): the widths keep the numbers in range.
  const int found =
      std::sscanf(response.header("content-range").c_str(),
                  "bytes %18" SCNd64 "-%18" SCNd64 "/%18" SCNd64, &range.first, &range.past, &size);
  if (response.status != 206 || found < 2 || range.past++ < range.first) return std::nullopt;
  if (found == 3 && size >= range.past) range.size = size;
  return range;
}

std::string status_text(const Response& response) {
  const std::map<int, std::string_view> words{{401, "unauthorized"},      {403, "forbidden"},
                                              {404, "not found"},         {410, "gone"},
                                              {429, "too many requests"}, {503, "unavailable"}};
  std::string code = error_code(response);
  if (code.empty() && words.contains(response.status)) code = words.at(response.status);
  return fmt::format("{}{}", response.status, code.empty() ? "" : " (" + code + ")");
}

}  // namespace nxa::remote
