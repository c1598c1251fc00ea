// Where a mover assembles what it then streams out.
#pragma once

#include "cpu/kernels.hpp"

namespace cornerturn::cpu {

// A line before and after it may be read. It starts on a page: on AMD's Zen 3, a store that lies across two pages waits
// for all the streaming stores under way, and this puts the first such store off until most of them have arrived.
template <int64_t bytes>
class Staging {
 public:
  std::byte* data() { return memory_ + line_bytes + -(address_of(memory_) + line_bytes) % page_bytes; }

 private:
  alignas(line_bytes) std::byte memory_[page_bytes + bytes + line_bytes];
};

}  // namespace cornerturn::cpu
