// What the process may use, by the tightest of the machine, its control groups and its resource limits.
// Tests pass a folder that stands in for the root of the file system.
#pragma once

#include <string>

#include "base/integers.hpp"

namespace cornerturn {

int64_t usable_memory_bytes(const std::string& root = "");

// A quota of CPU time, in whole cores, rounded up. INT64_MAX if there is none.
int64_t quota_cores(const std::string& root = "");

// The cores that the calling thread may run on.
int64_t allowed_cores();

// The size of a core's second-level cache, or 0 if the C library does not know it.
int64_t second_level_cache_bytes();

}  // namespace cornerturn
