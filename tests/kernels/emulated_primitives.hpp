// The host's version of cuda/primitives.cuh.
#pragma once

#include <cornerturn/target.hpp>
#include <cstring>

#include "base/anywhere.hpp"
#include "kernels/emulator.hpp"

#define CORNERTURN_DEVICE inline
#define CORNERTURN_KERNEL(max_threads) void
#define CORNERTURN_TILE_KERNEL void
#define CORNERTURN_ARGUMENTS(Type) const Type&

namespace cornerturn::cuda {

using emulator::finish_bulk_loads;
using emulator::follow_earlier_work;
using emulator::prepare_bulk_loads;
using emulator::start_bulk_load;
using emulator::wait_for_counter;

inline int thread_index() { return emulator::identity().thread; }
inline int thread_count() { return emulator::identity().threads; }
inline uint32_t block_index() { return emulator::identity().block; }
inline void sync_block() { emulator::barrier(); }

inline uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t picked = 0;
  for (int k = 0; k < 4; ++k) picked |= static_cast<uint32_t>(bytes >> (selector >> 4 * k & 7) * 8 & 0xff) << 8 * k;
  return picked;
}
inline int add_dot(int sum, uint32_t weights, int bytes, int half) {
  return static_cast<int>(int64_t{sum} +
                          int64_t{static_cast<int16_t>(weights)} * static_cast<int8_t>(bytes >> 16 * half) +
                          int64_t{static_cast<int16_t>(weights >> 16)} * static_cast<int8_t>(bytes >> (16 * half + 8)));
}
inline int kept(int value) { return value; }

template <class T>
T read_from(const void* bytes) {
  T value{};
  if (bytes != nullptr) std::memcpy(&value, bytes, sizeof(T));
  return value;
}
template <class T>
void write_to(void* bytes, const T& value) {
  if (bytes != nullptr) std::memcpy(bytes, &value, sizeof(T));
}

template <class T>
T load_global(Address address) {
  return read_from<T>(emulator::global_bytes(address, sizeof(T), alignof(T)));
}
template <class T>
void store_global(Address address, const T& value) {
  write_to(emulator::global_bytes(address, sizeof(T), alignof(T)), value);
}
inline void prefetch_sector(Address address) { load_global<uint8_t>(address); }
template <class T>
T load_shared(int offset) {
  return read_from<T>(emulator::shared_bytes(offset, sizeof(T), alignof(T)));
}
template <class T>
void store_shared(int offset, const T& value) {
  write_to(emulator::shared_bytes(offset, sizeof(T), alignof(T)), value);
}

inline uint32_t shared_address(int offset) { return offset; }
template <class T>
T load_shared_at(uint32_t address) {
  return load_shared<T>(static_cast<int>(address));
}

// As before sm_80.
constexpr bool loads_chunks_directly = false;
inline void start_chunk_load(int offset, Address address) { store_shared(offset, load_global<Vector>(address)); }
inline void finish_chunk_loads() {}

// Fibers only change at waits, so a load and a store are atomic.
inline int increment_shared(int offset) {
  const int before = load_shared<int>(offset);
  store_shared(offset, static_cast<uint32_t>(before) + 1);
  return before;
}
inline uint32_t take_ticket(Address counter) {
  const auto before = load_global<uint32_t>(counter);
  store_global(counter, before + 1);
  return before;
}
inline void signal_counter(Address counter) { take_ticket(counter); }

template <class Arguments>
void load_kernel(void (* /*kernel*/)(const Arguments&)) {}

template <class Arguments>
void launch_kernel(void (*kernel)(const Arguments&), const Launch& grid, Stream /*stream*/, Arguments& arguments) {
  emulator::run_grid(grid, [&] { kernel(arguments); });
}

inline void clear_async(Address address, int64_t bytes, Stream /*stream*/) {
  std::memset(reinterpret_cast<void*>(address), 0, bytes);
}

}  // namespace cornerturn::cuda
