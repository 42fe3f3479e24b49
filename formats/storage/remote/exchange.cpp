#include "formats/storage/remote/exchange.hpp"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "base/shared_library.hpp"
#include "base/text.hpp"

namespace nxa::remote {
namespace {

/// For a listing or an error.
constexpr std::size_t most_body_bytes = 32 << 20;

struct Curl {
  SharedLibrary library{"libcurl.so.4"};
  NXA_LOADED_FUNCTION(curl_global_init, decltype(::curl_global_init))
  NXA_LOADED_FUNCTION(curl_easy_init, decltype(::curl_easy_init))
  NXA_LOADED_FUNCTION(curl_easy_reset, decltype(::curl_easy_reset))
  NXA_LOADED_FUNCTION(curl_easy_setopt, decltype(::curl_easy_setopt))
  NXA_LOADED_FUNCTION(curl_easy_getinfo, decltype(::curl_easy_getinfo))
  NXA_LOADED_FUNCTION(curl_easy_perform, decltype(::curl_easy_perform))
  NXA_LOADED_FUNCTION(curl_easy_strerror, decltype(::curl_easy_strerror))
  NXA_LOADED_FUNCTION(curl_slist_append, decltype(::curl_slist_append))
  NXA_LOADED_FUNCTION(curl_slist_free_all, decltype(::curl_slist_free_all))
  NXA_LOADED_FUNCTION(curl_getdate, decltype(::curl_getdate))

  Curl() { (curl_global_init)(CURL_GLOBAL_DEFAULT); }

  std::mutex mutex;
  std::vector<CURL*> idle;  // Each keeps its connections open.
  pid_t owner = getpid();
};

Curl& curl() try {
  static Curl& loaded = *new Curl;  // Never destroyed, as a signal may end uploads during the exit.
  return loaded;
} catch (const Error& error) {
  fail("remote files need libcurl, from the package libcurl4: {}", error.message());
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) return std::nullopt;
  return number;
}

/// How long a server may be silent.
long patience_seconds() {
  const std::string given = environment({"NXA_TIMEOUT"});
  const std::int64_t seconds = given.empty() ? 15 : whole_number(given).value_or(0);
  if (seconds < 1) fail("NXA_TIMEOUT must be a whole number of seconds, not '{}'", given);
  return std::min<long>(seconds, 86'400);
}

Breakoff::Kind kind_of(CURLcode code) {
  switch (code) {
    case CURLE_OPERATION_TIMEDOUT: return Breakoff::Kind::stall;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR: return Breakoff::Kind::unreachable;
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_SEND_FAIL_REWIND:
    case CURLE_RECV_ERROR: return Breakoff::Kind::passing;
    default: return Breakoff::Kind::lasting;
  }
}

class Transfer {
 public:
  Transfer(const Request& request, Response& response) : request_(request), response_(response) {
    const std::scoped_lock lock(curl_.mutex);
    // After a fork, as by Python's multiprocessing, those connections are still the parent's.
    if (const pid_t own = getpid(); std::exchange(curl_.owner, own) != own) curl_.idle.clear();
    if (curl_.idle.empty()) curl_.idle.push_back(curl_.curl_easy_init());
    handle_ = curl_.idle.back();
    curl_.idle.pop_back();
    if (handle_ == nullptr) throw std::bad_alloc();
  }

  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  ~Transfer() {
    curl_.curl_easy_reset(handle_);
    curl_.curl_slist_free_all(lines_);
    const std::scoped_lock lock(curl_.mutex);
    curl_.idle.push_back(handle_);
  }

  std::optional<Breakoff> run() {
    set_connection();
    set_request();
    const CURLcode code = curl_.curl_easy_perform(handle_);
    if (failure_) std::rethrow_exception(failure_);
    if (code != CURLE_OK && !is_unwanted_) {
      return Breakoff{kind_of(code), curl_.curl_easy_strerror(code)};
    }
    if (!has_begun_) begin_body();
    char* location = nullptr;
    (curl_.curl_easy_getinfo)(handle_, CURLINFO_REDIRECT_URL, &location);
    if (location != nullptr) response_.location = location;
    return std::nullopt;
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    (curl_.curl_easy_setopt)(handle_, option, value);
  }

  void set_connection() {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_BUFFERSIZE, 64L << 10);
    set(CURLOPT_CONNECTTIMEOUT, patience_seconds());
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    // S3 may take minutes to join the parts of an upload.
    set(CURLOPT_LOW_SPEED_TIME, patience_seconds() * (request_.method == "POST" ? 20 : 1));

    const std::string bundle =
        environment({"CURL_CA_BUNDLE", "SSL_CERT_FILE", "AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE"});
    const std::string folder = environment({"SSL_CERT_DIR"});
    char* usual_folder = nullptr;
    (curl_.curl_easy_getinfo)(handle_, CURLINFO_CAPATH, &usual_folder);
    if (!folder.empty()) set(CURLOPT_CAPATH, folder.c_str());
    // Each connection would parse all of the system's bundle, but reads little of its folder.
    if (!bundle.empty() || usual_folder != nullptr) {
      set(CURLOPT_CAINFO, bundle.empty() ? nullptr : bundle.c_str());
    }
  }

  void set_request() {
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_USERAGENT, "nxa");
    if (!request_.login.empty()) set(CURLOPT_USERPWD, request_.login.c_str());
    if (request_.method != "GET") set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "PUT" || request_.method == "POST") {
      set(CURLOPT_UPLOAD, 1L);
      set(CURLOPT_INFILESIZE_LARGE, curl_off_t{request_.payload.size()});
      set(CURLOPT_READFUNCTION, &guarded<&Transfer::give, CURL_READFUNC_ABORT>);
    }
    for (const char* line : {"Expect:", "Accept-Encoding: identity"}) add_line(line);
    for (const auto& [name, value] : request_.headers) {
      if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
        fail("{}: its header {} would hold a control character", request_.name, name);
      }
      add_line(fmt::format("{}: {}", name, value).c_str());
    }
    set(CURLOPT_HTTPHEADER, lines_);
    set(CURLOPT_HEADERFUNCTION, &guarded<&Transfer::take_header, 0>);
    set(CURLOPT_WRITEFUNCTION, &guarded<&Transfer::take_body, 0>);
    for (const CURLoption option : {CURLOPT_READDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA}) {
      set(option, static_cast<void*>(this));
    }
  }

  void add_line(const char* line) {
    curl_slist* longer = curl_.curl_slist_append(lines_, line);
    if (longer == nullptr) throw std::bad_alloc();
    lines_ = longer;
  }

  /// No exception may pass through the library.
  template <std::size_t (Transfer::*step)(std::span<char>), std::size_t failed>
  static std::size_t guarded(char* data, std::size_t size, std::size_t count, void* self) try {
    return (static_cast<Transfer*>(self)->*step)({data, size * count});
  } catch (...) {
    static_cast<Transfer*>(self)->failure_ = std::current_exception();
    return failed;
  }

  std::size_t give(std::span<char> to) {
    to = to.first(std::min<std::size_t>(to.size(), request_.payload.size() - sent_));
    request_.payload.read(sent_, std::as_writable_bytes(to));
    sent_ += std::ssize(to);
    return to.size();
  }

  std::size_t take_header(std::span<char> data) {
    const std::string_view line(data.data(), data.size());
    if (line.starts_with("HTTP/")) response_.headers.clear();
    if (const std::size_t colon = line.find(':'); colon != line.npos) {
      const std::size_t first = std::min(line.find_first_not_of(" \t", colon + 1), line.size());
      const std::string_view value = line.substr(first);
      response_.headers[lower_case(line.substr(0, colon))] =
          value.substr(0, value.find_last_not_of(" \t\r\n") + 1);
    }
    return data.size();
  }

  void begin_body() {
    has_begun_ = true;
    long status = 0;
    (curl_.curl_easy_getinfo)(handle_, CURLINFO_RESPONSE_CODE, &status);
    response_.status = int(status);
    if (!request_.receive || !response_.is_success()) return;
    take_ = request_.receive(response_);
    is_unwanted_ = !take_;
  }

  std::size_t take_body(std::span<char> data) {
    if (!has_begun_) begin_body();
    if (is_unwanted_) return 0;
    if (take_) {
      take_(std::as_bytes(data));
    } else if (response_.body.append(data.data(), data.size()).size() > most_body_bytes) {
      fail("{}: the server's answer is past the limit of {}", request_.name,
           size_text(most_body_bytes));
    }
    return data.size();
  }

  Curl& curl_ = curl();
  const Request& request_;
  Response& response_;
  CURL* handle_ = nullptr;
  curl_slist* lines_ = nullptr;
  std::int64_t sent_ = 0;
  bool has_begun_ = false;
  bool is_unwanted_ = false;
  TakeBytes take_;
  std::exception_ptr failure_;
};

}  // namespace

void Payload::read(std::int64_t first, std::span<std::byte> to) const {
  if (file != nullptr) return file->read_at(offset + first, to);
  std::ranges::copy(std::as_bytes(std::span(text)).subspan(first, to.size()), to.begin());
}

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::optional<std::int64_t> Response::number_in(const std::string& name) const {
  return whole_number(header(name));
}

std::optional<std::chrono::sys_seconds> Response::time_in(const std::string& name) const {
  const time_t time = curl().curl_getdate(header(name).c_str(), nullptr);
  // Later ones are no real dates, and would overflow as nanoseconds.
  if (time < 0 || time > 8'000'000'000) return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::seconds(time));
}

std::optional<Breakoff> exchange(const Request& request, Response& response) {
  response = {.url = request.url};
  return Transfer(request, response).run();
}

std::string environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

}  // namespace nxa::remote
