#include "team/ledger.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "base/fail.hpp"

namespace nxa {
namespace {

struct Sighting {
  std::uint64_t digest = 0;
  bool is_disputed = false;
};

using Sightings = std::map<std::string, Sighting>;

std::atomic<bool> ledger_is_open = false;
std::mutex ledger_mutex;
Sightings fresh_sightings;
Sightings common_sightings;

void merge_sightings(Sightings& own, const Sightings& others) {
  for (const auto& [file, theirs] : others) {
    Sighting& ours = own.try_emplace(file, theirs).first->second;
    ours.is_disputed = ours.is_disputed || theirs.is_disputed || ours.digest != theirs.digest;
  }
}

}  // namespace

void open_ledger() { ledger_is_open = true; }

void note_in_ledger(const std::string& file, std::uint64_t digest) {
  if (!ledger_is_open) return;
  const std::scoped_lock lock(ledger_mutex);
  fresh_sightings.try_emplace(file, Sighting{digest});
}

void compare_ledgers(Team& team) {
  std::unique_lock lock(ledger_mutex);
  Sightings fresh = std::exchange(fresh_sightings, {});
  lock.unlock();
  team.unite("the versions of the inputs", fresh, merge_sightings);
  if (fresh.empty()) return;
  merge_sightings(common_sightings, fresh);
  for (const auto& [file, sighting] : fresh) {
    if (!common_sightings[file].is_disputed) continue;
    fail("{}: it is not the same file on all ranks, which need a shared file system or S3", file);
  }
}

}  // namespace nxa
