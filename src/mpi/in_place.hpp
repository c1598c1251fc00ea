// The three methods in place, the fastest first.
#pragma once

#include "mpi/exchange.hpp"
#include "mpi/schedule.hpp"

namespace cornerturn::mpi {

// For a split that is its own mirror image.
std::unique_ptr<Exchange> exchange_by_swapping(const Setting& setting, std::byte* data);
// On the CPU, where the workspace allows.
std::unique_ptr<Exchange> exchange_by_paging(const Setting& setting, std::byte* data, Schedule schedule, Paging paging);
// Always.
std::unique_ptr<Exchange> exchange_by_gathering(const Setting& setting, std::byte* data);

}  // namespace cornerturn::mpi
