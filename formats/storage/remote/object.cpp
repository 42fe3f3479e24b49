#include "formats/storage/remote/object.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/storage/input_versions.hpp"
#include "formats/storage/remote/url.hpp"

namespace nxa::remote {
namespace {

std::string range_header(std::int64_t first, std::int64_t past) {
  return fmt::format("bytes={}-{}", first, past - 1);
}

/// Takes the bytes from `at` on, and copies those that the pieces want.
TakeBytes scattering(std::span<const Piece> pieces, std::int64_t at) {
  return [pieces, at](std::span<const std::byte> bytes) mutable {
    const std::int64_t past = at + std::ssize(bytes);
    while (!pieces.empty() && pieces[0].past() <= at) pieces = pieces.subspan(1);
    for (const Piece& piece : pieces) {
      if (piece.offset >= past) break;
      const std::int64_t first = std::max(piece.offset, at);
      std::ranges::copy(bytes.subspan(first - at, std::min(piece.past(), past) - first),
                        piece.to.begin() + (first - piece.offset));
    }
    at = past;
  };
}

}  // namespace

std::shared_ptr<Object> Object::open(ServicePtr service, const std::string& address,
                                     std::int64_t head_bytes, std::vector<std::byte>& head) {
  auto object = std::make_shared<Object>(std::move(service), address);
  return object->open_with(range_header(0, head_bytes), head_bytes, head) ? object : nullptr;
}

bool Object::open_with(const std::string& range, std::int64_t head_bytes,
                       std::vector<std::byte>& head) {
  Request request{.name = address_};
  if (!range.empty()) request.headers["range"] = range;
  request.receive = [&](const Response& begun) -> TakeBytes {
    head.clear();
    head.reserve(std::min(begun.number_in("content-length").value_or(0), head_bytes));
    spool_.reset();
    return [&](std::span<const std::byte> bytes) {
      if (!spool_ && std::ssize(head) + std::ssize(bytes) > head_bytes) {
        spool_.emplace(File::temporary()).write(std::exchange(head, {}));
      }
      if (spool_) return spool_->write(bytes);
      head.insert(head.end(), bytes.begin(), bytes.end());
    };
  };
  const Response response = get(std::move(request));
  // A bucket that is gone says nothing of what it held.
  if (response.status == 404 && status_text(response).find("Bucket") == std::string::npos)
    return false;
  const std::optional<ContentRange> part = range_of(response);
  const bool is_sized_head = part && part->first == 0 && part->size;
  const bool is_range_of_no_use = response.status == 416 ||  // As for an empty object.
                                  (response.status == 206 && !is_sized_head);
  if (is_range_of_no_use && !range.empty()) return open_with("", head_bytes, head);
  if (response.status != 200 && (response.status != 206 || is_range_of_no_use)) {
    service_->fail_with(address_, response);
  }
  size_ = part ? *part->size : spool_ ? spool_->size() : std::ssize(head);
  if (spool_ && spool_->size() != size_) spool_.reset();
  learn(response);
  return true;
}

void Object::learn(const Response& response) {
  etag_ = response.header("etag");
  modified_ = response.header("last-modified");
  const auto now = response.time_in("date");
  const auto written = response.time_in("last-modified");
  const std::int64_t age = std::min<std::int64_t>(response.number_in("age").value_or(0), 1 << 28);
  if (now) opened_at_ = *now + std::chrono::seconds(age);
  // A server that makes its answers on the spot may date them all from now.
  if (etag_.empty() && written >= now) modified_.clear();
  if (written && !modified_.empty()) written_at_ = *written;
  // A redirect to another page, such as "/maintenance/", tells nothing of this address.
  const std::string name = last_part(clean_name(Url(address_).path));
  is_index_page_ = response.header("content-type").starts_with("text/html") &&
                   percent_decoded(Url(response.url).path).ends_with(percent_decoded(name) + '/');
}

FileVersion Object::version() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return FileVersion::of_remote(address_, size_, etag_, written_at_);
}

bool Object::is_spooled() const {
  const std::scoped_lock lock(mutex_);
  return spool_.has_value();
}

Response Object::get(Request request) {
  std::unique_lock lock(mutex_);
  request.url = elsewhere_;
  lock.unlock();
  if (!request.url.empty()) {
    Response response = send(request);
    if (response.is_success()) return response;
    request.url.clear();  // Such a URL expires.
  }
  Response response = service_->ask(address_, std::move(request));
  lock.lock();
  elsewhere_ = response.is_success() && response.is_from_elsewhere ? response.url : "";
  return response;
}

void Object::require_same(const Response& response, std::optional<std::int64_t> size) const {
  const auto differs = [&](const std::string& header, const std::string& known) {
    return !known.empty() && !response.header(header).empty() && response.header(header) != known;
  };
  const bool is_other =
      etag_.empty() ? differs("last-modified", modified_) : differs("etag", etag_);
  if (is_other || size.value_or(size_) != size_) fail_changed(address_);
}

void Object::fetch(std::span<const Piece> pieces) try {
  std::ignore = version();
  // A server may give less than was asked for.
  std::optional<std::int64_t> done = pieces.front().offset;
  while (!is_spooled() && done && *done < pieces.back().past()) done = fetch_from(*done, pieces);
  if (done >= pieces.back().past()) return;
  spool();
  for (const Piece& piece : pieces) spool_->read_at(piece.offset, piece.to);
} catch (const Error&) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  throw;
}

std::optional<std::int64_t> Object::fetch_from(std::int64_t first, std::span<const Piece> pieces) {
  Request request{.name = address_,
                  .headers = {{"range", range_header(first, pieces.back().past())}}};
  std::optional<std::int64_t> past;
  request.receive = [&](const Response& begun) -> TakeBytes {
    const std::optional<ContentRange> part = range_of(begun);
    require_same(begun, part ? part->size : std::nullopt);
    past.reset();
    if (!part || part->first > first || part->past <= first) return nullptr;
    past = part->past;
    return scattering(pieces, part->first);
  };
  const Response response = get(std::move(request));
  if (response.status == 404 || response.status == 416)
    fail_changed(address_, version(), std::nullopt);
  if (!response.is_success()) service_->fail_with(address_, response);
  return past;
}

void Object::spool() {
  const std::scoped_lock one_at_a_time(spooling_);
  if (is_spooled()) return;
  std::optional<File> copy;
  Request request{.name = address_};
  request.receive = [&](const Response& begun) -> TakeBytes {
    require_same(begun, begun.number_in("content-length"));
    copy = File::temporary();
    return [&](std::span<const std::byte> bytes) { copy->write(bytes); };
  };
  const Response response = get(std::move(request));
  if (response.status != 200) service_->fail_with(address_, response);
  require_same(response, copy.value().size());
  const std::scoped_lock lock(mutex_);
  spool_ = std::move(copy);
}

}  // namespace nxa::remote
