// The ways of moving a split array. Making one allocates all that it needs, and sends none of the array.
#pragma once

#include <optional>

#include "mpi/group.hpp"
#include "mpi/split.hpp"
#include "mpi/worker.hpp"

namespace cornerturn::mpi {

struct Setting {
  Group& group;
  Worker& worker;
  const Split& split;
  Target target;  // with its device resolved
  int array_place;
  int message_place;
  int64_t max_buffer_bytes;  // the same on all ranks
  std::optional<std::size_t> max_workspace_bytes;
};

class Exchange {
 public:
  virtual ~Exchange() = default;
  virtual void run() = 0;  // collective
};

// The least max_buffer_bytes, for each rank of the group.
inline constexpr int64_t min_buffer_bytes_per_rank = 1024;

std::unique_ptr<Exchange> exchange_out_of_place(const Setting& setting, const std::byte* src, std::byte* dst);
// Collective, because all ranks must choose the same method.
std::unique_ptr<Exchange> exchange_in_place(const Setting& setting, std::byte* data);

}  // namespace cornerturn::mpi
