#include "formats/storage/remote/folder_upload.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "formats/storage/interruption.hpp"
#include "formats/storage/remote/remote.hpp"

namespace nxa::remote {
namespace {

constexpr std::size_t objects_abreast = 32;

}  // namespace

FolderUpload::FolderUpload(std::string address, std::filesystem::path staging)
    : address_(std::move(address)),
      staging_(std::move(staging)),
      service_(service_to_write(address_)),
      errands_(std::in_place, objects_abreast),
      undo_(std::in_place, [this] { remove_sent(); }) {}

FolderUpload::~FolderUpload() {
  errands_.reset();
  undo_.reset();
  remove_sent();
}

void FolderUpload::send(const std::string& key) {
  errands_->start([this, key] {
    std::ignore = Uninterrupted();
    const std::shared_lock under_way(sending_);
    put(key, /*may_exist=*/false);
    const std::scoped_lock lock(mutex_);
    sent_.append(key).push_back('\0');
  });
}

std::string FolderUpload::hand_over() {
  errands_->finish();
  const std::scoped_lock lock(mutex_);
  return std::exchange(sent_, "");
}

void FolderUpload::take_over(const std::string& keys) {
  const std::scoped_lock lock(mutex_);
  sent_ += keys;
}

void FolderUpload::put(const std::string& key, bool may_exist) const {
  const std::filesystem::path path = staging_ / key;
  Upload(service_, address_below(address_, key), {may_exist})
      .complete_with(File::open(path, O_RDONLY));
  unlink(path.c_str());
}

/// After most failures, and while it is under way, nobody knows whether it has arrived.
void FolderUpload::put_metadata(const std::string& key, bool may_exist) {
  std::unique_lock lock(mutex_);
  if (is_settled_) fail("{}: interrupted", address_);
  ++lasting_metadata_;
  lock.unlock();
  try {
    put(key, may_exist);
  } catch (const Preempted&) {
    lock.lock();
    --lasting_metadata_;
    throw;
  }
  if (may_exist) return;
  lock.lock();
  --lasting_metadata_;
  sent_metadata_.append(key).push_back('\0');
}

void FolderUpload::complete(const std::function<int(std::string_view key)>& turn_of,
                            const std::function<bool(const std::string& key)>& may_exist) {
  errands_->finish();
  std::map<int, std::vector<std::string>> turns;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(staging_)) {
    const std::string key = entry.path().lexically_relative(staging_);
    if (entry.is_regular_file()) turns[turn_of(key)].push_back(key);
  }
  for (const auto& [turn, keys] : turns) {
    for (const std::string& key : keys) {
      if (turn == 0 && !may_exist(key)) {
        send(key);
      } else {
        errands_->start(std::bind_front(&FolderUpload::put_metadata, this, key, may_exist(key)));
      }
    }
    errands_->finish();
  }
  forget(address_);
  const std::scoped_lock lock(mutex_);
  is_settled_ = true;
}

/// The latest go first.
void FolderUpload::remove_all(std::string keys) const {
  Errands removals(objects_abreast);
  while (!keys.empty()) {
    keys.pop_back();
    const std::size_t start = keys.rfind('\0') + 1;
    removals.start([this, address = address_below(address_, keys.substr(start))] {
      remove(*service_, address, /*retries=*/false);
    });
    keys.resize(start);
  }
  removals.finish();
}

void FolderUpload::remove_sent() noexcept try {
  // An object on its way would stay behind. But a signal must not wait long for a slow server.
  const std::unique_lock none_under_way(sending_, std::chrono::seconds(5));
  std::unique_lock lock(mutex_);
  if (std::exchange(is_settled_, true) || lasting_metadata_ > 0) return;
  std::string metadata = std::move(sent_metadata_);
  std::string others = std::exchange(sent_, "");
  lock.unlock();
  remove_all(std::move(metadata));
  remove_all(std::move(others));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // The failure that has led here is the one to tell.
}

}  // namespace nxa::remote
