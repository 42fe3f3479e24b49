#include "formats/storage/remote/folder_upload.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <map>
#include <utility>
#include <vector>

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

void FolderUpload::send(const std::string& key) { start(key, /*may_exist=*/false); }

void FolderUpload::start(const std::string& key, bool may_exist) {
  errands_->start([this, key, may_exist] {
    const std::filesystem::path path = staging_ / key;
    Upload(service_, address_below(address_, key), {may_exist})
        .complete_with(File::open(path, O_RDONLY));
    unlink(path.c_str());
    const std::scoped_lock lock(mutex_);
    if (!may_exist) sent_.append(key).push_back('\0');
  });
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
    for (const std::string& key : keys) start(key, may_exist(key));
    errands_->finish();
  }
  forget(address_);
  const std::scoped_lock lock(mutex_);
  sent_.clear();
}

/// The latest go first, so that what is left never opens.
void FolderUpload::remove_sent() noexcept try {
  std::unique_lock lock(mutex_);
  std::string sent = std::exchange(sent_, "");
  lock.unlock();
  Errands removals(objects_abreast);
  while (!sent.empty()) {
    sent.pop_back();
    const std::size_t start = sent.rfind('\0') + 1;
    removals.start([this, address = address_below(address_, sent.substr(start))] {
      remove(*service_, address, /*retries=*/false);
    });
    sent.resize(start);
  }
  removals.finish();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // The failure that has led here is the one to tell.
}

}  // namespace nxa::remote
