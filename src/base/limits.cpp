// The files are those of the kernel's Documentation/admin-guide/cgroup-v2.rst, and of cgroup-v1 beside it.
#include "base/limits.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <functional>

#include "base/text.hpp"

namespace cornerturn {
namespace {

constexpr int64_t no_limit = INT64_MAX;

// A missing file, the word "max" and -1 all mean no limit.
int64_t limit_in(std::istream&& file) {
  int64_t value = 0;
  return file >> value && value >= 0 ? value : no_limit;
}

// Gives the limit in one group's folder.
using ReadLimit = std::function<int64_t(const std::string& folder)>;

// A group is bound by its ancestors too. Inside a container only the top of the path may exist.
int64_t lowest_limit_above(const std::string& mount, std::string group, const ReadLimit& read) {
  int64_t lowest = read(mount);
  for (; group.starts_with('/'); group.resize(group.rfind('/'))) lowest = std::min(lowest, read(mount + group));
  return lowest;
}

// Version 2 has one tree of groups for everything, and version 1 a tree for each controller.
int64_t group_limit(const std::string& root, const char* controller, const ReadLimit& version_1,
                    const ReadLimit& version_2) {
  const std::string mount = root + "/sys/fs/cgroup";
  int64_t lowest = no_limit;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
    if (controllers.empty()) {
      lowest = std::min(lowest, lowest_limit_above(mount, group, version_2));
    } else if (text(",", controllers, ",").find(text(",", controller, ",")) != std::string::npos) {
      lowest = std::min(lowest, lowest_limit_above(text(mount, "/", controller), group, version_1));
    }
  }
  return lowest;
}

// `field` is the line of /proc/self/status that says how much of the resource is in use.
int64_t left_under_limit(decltype(RLIMIT_AS) resource, const std::string& root, const char* field) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur >= static_cast<rlim_t>(no_limit)) return no_limit;
  std::ifstream status(root + "/proc/self/status");
  int64_t used_kib = 0;
  for (std::string word; status >> word;) {
    if (word == field) status >> used_kib;
  }
  return static_cast<int64_t>(limit.rlim_cur) - used_kib * 1024;
}

int64_t cores_of(int64_t quota, int64_t period) {
  return quota == no_limit || period == no_limit || period == 0 ? no_limit : ceil_div(quota, period);
}

}  // namespace

int64_t usable_memory_bytes(const std::string& root) {
  const auto in = [](const std::string& folder, const char* file) { return limit_in(std::ifstream(folder + file)); };
  const int64_t group_bytes = group_limit(
      root, "memory", [&](const std::string& folder) { return in(folder, "/memory.limit_in_bytes"); },
      [&](const std::string& folder) { return std::min(in(folder, "/memory.max"), in(folder, "/memory.high")); });
  return std::min({sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), group_bytes,
                   left_under_limit(RLIMIT_AS, root, "VmSize:"), left_under_limit(RLIMIT_DATA, root, "VmData:")});
}

int64_t quota_cores(const std::string& root) {
  const auto version_1 = [](const std::string& folder) {
    return cores_of(limit_in(std::ifstream(folder + "/cpu.cfs_quota_us")),
                    limit_in(std::ifstream(folder + "/cpu.cfs_period_us")));
  };
  const auto version_2 = [](const std::string& folder) {
    int64_t quota = 0;
    int64_t period = 0;
    return std::ifstream(folder + "/cpu.max") >> quota >> period ? cores_of(quota, period) : no_limit;
  };
  return group_limit(root, "cpu", version_1, version_2);
}

int64_t allowed_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
}

int64_t second_level_cache_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  // Kept, because older C libraries ask the processor each time, and without a guard that a fork() could leave locked.
  static constinit std::atomic<int64_t> bytes{-1};
  if (bytes < 0) bytes = std::max<int64_t>(0, sysconf(_SC_LEVEL2_CACHE_SIZE));
  return bytes;
#else
  return 0;
#endif
}

}  // namespace cornerturn
