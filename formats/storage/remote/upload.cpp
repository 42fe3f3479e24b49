#include "formats/storage/remote/upload.hpp"

#include <algorithm>
#include <random>
#include <tuple>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "formats/storage/interruption.hpp"
#include "formats/storage/remote/url.hpp"
#include "formats/storage/remote/xml.hpp"

namespace nxa::remote {
namespace {

// S3 takes up to 10,000 parts, of 5 MiB to 5 GiB each.
constexpr std::int64_t least_part_bytes = 16 << 20;
constexpr std::int64_t most_parts = 10'000;
constexpr std::size_t parts_abreast = 8;

/// The size of a stream is not known, so its parts grow.
std::int64_t streamed_part_bytes(std::size_t number) {
  return least_part_bytes << std::min<std::size_t>(number / 1000, 8);
}

std::string xml_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : std::string(1, c);
  return escaped;
}

constexpr const char* mark_header = "x-amz-meta-nxa-upload";

std::string random_mark() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace

ServicePtr service_to_write(const std::string& address) {
  const Url url(address);
  if (url.scheme != "s3") {
    fail("{}: nxa reads from {}://, but writes only to s3:// and to local paths", address,
         url.scheme);
  }
  return service_for(address);
}

void Errands::start(std::function<void()> job) {
  const std::scoped_lock lock(mutex_);
  if (running_.size() >= most_) {
    std::future<void> oldest = std::move(running_.front());
    running_.pop_front();
    oldest.get();
  }
  // Under a limit on threads, it runs when it is waited for.
  running_.push_back(std::async(std::launch::async | std::launch::deferred, std::move(job)));
}

void Errands::finish() {
  const std::scoped_lock lock(mutex_);
  for (std::future<void>& job : std::exchange(running_, {})) job.get();
}

Upload::Upload(ServicePtr service, std::string address, Precondition precondition)
    : service_(std::move(service)),
      address_(std::move(address)),
      precondition_(std::move(precondition)),
      mark_(random_mark()) {}

Upload::~Upload() {
  parts_.reset();  // A part that is still on its way would stay behind.
  undo_.reset();
  abort();
}

void Upload::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    if (part_size_ == streamed_part_bytes(etags_.size())) {
      send_part(std::exchange(part_, nullptr), 0, part_size_);
      part_size_ = 0;
    }
    if (!part_) part_ = std::make_shared<File>(File::temporary());
    const std::int64_t count =
        std::min(std::ssize(bytes), streamed_part_bytes(etags_.size()) - part_size_);
    part_->write(bytes.first(count));
    part_size_ += count;
    bytes = bytes.subspan(count);
  }
}

void Upload::complete() {
  if (!part_) return put(File::temporary());
  if (etags_.empty()) return put(*part_);
  send_part(part_, 0, part_size_);
  join_parts();
}

void Upload::complete_with(const File& file) {
  const std::int64_t size = file.size();
  if (size <= least_part_bytes) return put(file);
  const std::int64_t part = std::max(least_part_bytes, ceil_div(size, most_parts));
  const std::shared_ptr<const File> borrowed(std::shared_ptr<void>(), &file);
  try {
    for (std::int64_t done = 0; done < size; done += part) {
      send_part(borrowed, done, std::min(part, size - done));
    }
  } catch (...) {
    parts_.reset();  // They must not outlive the file.
    throw;
  }
  join_parts();
}

void Upload::begin_parts() {
  const Response response = service_->ask(
      address_,
      {.name = address_, .method = "POST", .url = "uploads=", .headers = {{mark_header, mark_}}});
  require_success(response);
  const auto ids = parse_xml(address_, response.body, "InitiateMultipartUploadResult")["UploadId"];
  if (ids.empty()) fail("{}: the server has begun no upload", address_);
  id_query_ = "uploadId=" + percent_encoded(ids[0]);
  undo_.emplace([this] { abort(); });
  parts_.emplace(parts_abreast);
}

void Upload::send_part(std::shared_ptr<const File> file, std::int64_t offset, std::int64_t bytes) {
  std::ignore = Uninterrupted();
  if (etags_.empty()) begin_parts();
  std::string& etag = etags_.emplace_back();
  const std::string query = fmt::format("partNumber={}&{}", etags_.size(), id_query_);
  parts_->start([this, &etag, query, file = std::move(file), offset, bytes] {
    const Response response = service_->ask(
        address_,
        {.name = address_, .method = "PUT", .url = query, .payload = {file.get(), offset, bytes}});
    if (!response.is_success()) std::ignore = Uninterrupted();  // A signal has removed the upload.
    require_success(response);
    etag = response.header("etag");
  });
}

void Upload::join_parts() {
  parts_->finish();
  std::string list = "<CompleteMultipartUpload>";
  for (std::size_t i = 0; i < etags_.size(); ++i) {
    list += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1,
                        xml_escaped(etags_[i]));
  }
  list += "</CompleteMultipartUpload>";
  conclude({.method = "POST", .url = id_query_, .payload = {.text = list}});
  undo_.reset();
  id_query_.clear();
}

void Upload::put(const File& file) {
  conclude(
      {.method = "PUT", .headers = {{mark_header, mark_}}, .payload = {&file, 0, file.size()}});
}

void Upload::conclude(Request request) const {
  std::ignore = Uninterrupted();
  request.name = address_;
  if (!precondition_.may_exist) request.headers["if-none-match"] = "*";
  if (!precondition_.etag.empty()) request.headers["if-match"] = precondition_.etag;
  const Response response = service_->ask(address_, request);
  // The answer to an earlier attempt may have been lost.
  if (!response.is_success() && response.was_retried && has_arrived()) return;
  require_success(response);
  // Joining parts may fail after the server has answered 200.
  if (request.method == "POST") {
    std::ignore = parse_xml(address_, response.body, "CompleteMultipartUploadResult");
  }
}

bool Upload::has_arrived() const {
  const Request request{.name = address_, .receive = [](const Response&) { return nullptr; }};
  return service_->ask(address_, request).header(mark_header) == mark_;
}

void Upload::require_success(const Response& response) const {
  if (response.is_success()) return;
  if (response.status != 412) service_->fail_with(address_ + ": cannot write", response);
  throw Preempted(fmt::format(
      "{}: another program has written it in the meantime, and its version stays", address_));
}

void Upload::abort() noexcept try {
  if (id_query_.empty()) return;
  std::ignore = service_->ask(
      address_, {.name = address_, .method = "DELETE", .url = id_query_, .retries = false});
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // The failure that has led here is the one to tell, and the parts are no object.
}

void remove(const Service& service, const std::string& address, bool retries) {
  const Response response =
      service.ask(address, {.name = address, .method = "DELETE", .retries = retries});
  if (!response.is_success() && response.status != 404) {
    service.fail_with(address + ": cannot remove it", response);
  }
}

}  // namespace nxa::remote
