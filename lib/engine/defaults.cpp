// What this process may use of the machine.
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <thread>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "engine/execute.hpp"

namespace nxa {
namespace {

namespace fs = std::filesystem;

/// The folders of this process's cgroup for `controller` and of all above it, in both versions.
std::vector<fs::path> cgroup_folders(const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream memberships("/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(memberships, number, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    const bool has_it = ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!has_it && !controllers.empty()) continue;
    folders.push_back(fs::path("/sys/fs/cgroup") / controllers);
    for (const fs::path& part : fs::path(group).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

/// The file's word number `skip`, if it is a number above 0.
std::optional<std::int64_t> limit_in(const fs::path& file, int skip = 0) {
  std::ifstream stream(file);
  std::int64_t value = 0;
  for (int i = 0; i <= skip; ++i) stream >> value;
  return stream && value > 0 ? std::optional(value) : std::nullopt;
}

/// The address space that `ulimit -v` and `ulimit -d` still allow, if they limit it.
std::optional<std::int64_t> free_address_space() {
  std::optional<std::int64_t> room;
  const auto obey = [&](auto resource, int word_of_statm) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX) return;
    const std::int64_t pages = limit_in("/proc/self/statm", word_of_statm).value_or(0);
    room = std::min(room.value_or(INT64_MAX), std::int64_t(limit.rlim_cur) - pages * getpagesize());
  };
  obey(RLIMIT_AS, 0);
  obey(RLIMIT_DATA, 5);
  return room;
}

int usable_cpus() {
  cpu_set_t allowed;
  std::int64_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  const auto obey = [&](std::optional<std::int64_t> quota, std::optional<std::int64_t> period) {
    if (quota && period) cpus = std::min(cpus, ceil_div(*quota, *period));
  };
  for (const fs::path& folder : cgroup_folders("cpu")) {
    obey(limit_in(folder / "cpu.max"), limit_in(folder / "cpu.max", 1));
    obey(limit_in(folder / "cpu.cfs_quota_us"), limit_in(folder / "cpu.cfs_period_us"));
  }
  return static_cast<int>(cpus);
}

/// A thread reserves a stack and a heap of its own. They get a third, as the budget does.
int most_threads() {
  constexpr std::int64_t thread_bytes = 72 << 20;
  const std::int64_t room = free_address_space().value_or(INT64_MAX);
  return static_cast<int>(std::clamp<std::int64_t>(1 + room / 3 / thread_bytes, 1, INT32_MAX));
}

std::int64_t usable_memory() {
  std::int64_t memory = std::int64_t{1} << 30;
  for (const fs::path& folder : cgroup_folders("memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      // The other half is for the program itself and the page cache.
      if (const auto limit = limit_in(folder / name)) memory = std::min(memory, *limit / 2);
    }
  }
  if (const auto room = free_address_space()) {
    memory = std::min(memory, std::max<std::int64_t>(*room / 3, 1 << 20));
  }
  return memory;
}

}  // namespace

Options with_defaults(Options options) {
  if (std::min<std::int64_t>(
          {options.threads, options.memory, options.block_elements, options.strip_elements}) < 0) {
    fail("options: threads, memory, block_elements and strip_elements must be at least 0");
  }
  if (options.strip_elements == 0) options.strip_elements = 1024;
  if (options.threads == 0) {
    static const int cpus = usable_cpus();
    options.threads = cpus;
  }
  static const int thread_limit = most_threads();
  options.threads = std::min(options.threads, thread_limit);
  if (options.memory == 0) {
    static const std::int64_t memory = usable_memory();
    options.memory = memory;
  }
  return options;
}

}  // namespace nxa
