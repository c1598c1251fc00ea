// Blocks take turns on a few lanes, each a stream with its own buffers, so that one block's kernel and CPU work hide
// behind another's copy. A block passes through as many of these stages as its two sides need:
//
//   pageable source -CPU-> pinned -copy-> device -kernel-> device -copy-> pinned -CPU-> pageable destination
#include "staging/pipeline.hpp"

#include <utility>
#include <vector>

#include "cpu/permute.hpp"
#include "cpu/tuning.hpp"
#include "problem/text.hpp"

namespace cornerturn::staging {
namespace {

using blocks::Block;
using blocks::Side;

constexpr int64_t buffer_alignment = 512;

// An array that is pinned only in part has to be treated as pageable.
Memory memory_of(Link& link, const std::byte* origin, Span span) {
  const Memory lowest = link.memory_of(origin + span.begin);
  return lowest == Memory::pinned && link.memory_of(origin + span.end - 1) != lowest ? Memory::pageable : lowest;
}

// CUDA refuses a copy that starts in pinned memory and runs on into pageable memory.
bool a_block_starts_pinned(Link& link, const blocks::Grid& grid, Side side, const std::byte* origin) {
  for (int64_t index = 0; index < grid.count(); ++index) {
    const Block block = grid.block(index);
    const Problem packing = block.move(block.real(side), block.packed(side));
    if (link.memory_of(origin + packing.src_origin_bytes) == Memory::pinned) return true;
  }
  return false;
}

struct Lane {
  Stream stream;
  std::byte* device_in;
  std::byte* device_out;
  std::byte* pinned_in;
  std::byte* pinned_out;
};

// Owns the streams and buffers. However the transfer ends, the caller's stream waits for all that was queued.
class Lanes {
 public:
  Lanes(Link& link, Stream stream) : link_(link), stream_(stream) {}
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;

  ~Lanes() {
    for (std::size_t k = 1; k < lanes_.size(); ++k) link_.join(lanes_[k].stream, stream_);
    release_device_buffers();
    if (!must_wait_) return;
    try {
      link_.wait(stream_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the error that ended the transfer is on its way.
    }
  }

  // A blocking transfer may not leave work behind on the caller's pageable memory, or on our pinned buffers.
  void open(const Route& route, int64_t count, bool blocking) {
    must_wait_ = blocking;
    const int64_t slot = round_up(route.grid.block_bytes(), buffer_alignment);
    const int64_t device_in = route.src != Way::direct ? slot : 0;
    const int64_t device_lane = device_in + (route.dst != Way::direct ? slot : 0);
    const int64_t pinned_in = route.src == Way::bounced ? slot : 0;
    const int64_t pinned_lane = pinned_in + (route.dst == Way::bounced ? slot : 0);
    if (pinned_lane > 0) pinned_ = link_.borrow_pinned(count * pinned_lane);
    if (device_lane > 0) device_ = link_.allocate(count * device_lane, stream_);
    lanes_.reserve(count);
    for (int64_t k = 0; k < count; ++k) {
      std::byte* device = device_ + k * device_lane;
      std::byte* pinned = pinned_.get() + k * pinned_lane;
      lanes_.push_back(
          {k == 0 ? stream_ : link_.fork(stream_), device, device + device_in, pinned, pinned + pinned_in});
    }
  }

  [[nodiscard]] const Lane& of_block(int64_t index) const { return lanes_[index % std::ssize(lanes_)]; }
  void mark_idle() { must_wait_ = false; }

  // No lane but the caller's stream may have work on them.
  void release_device_buffers() noexcept {
    if (device_ != nullptr) link_.release(std::exchange(device_, nullptr), stream_);
  }

 private:
  Link& link_;
  Stream stream_;
  std::byte* device_ = nullptr;
  std::shared_ptr<std::byte> pinned_;
  std::vector<Lane> lanes_;
  bool must_wait_ = false;
};

struct Stages {
  Link& link;
  const Route& route;
  const std::byte* src;  // as the device sees it, if kernels reach it
  std::byte* dst;

  void on_cpu(const Problem& step, const std::byte* from, std::byte* to) const {
    cpu::Tuning tuning;
    if (route.grid.count() > 1) tuning.stream_from_bytes = 0;  // The array is large, even if this block is not.
    cpu::permute(step, from + step.src_origin_bytes, to + step.dst_origin_bytes, 0, tuning);
  }

  void copy(const Problem& step, const std::byte* from, std::byte* to, Stream stream) const {
    const Copies copies = copies_of(step);
    blocks::for_each_run(copies.calls, [&](int64_t from_offset, int64_t to_offset, int64_t /*bytes*/) {
      link.copy(copies.rows, from + from_offset, to + to_offset, stream);
    });
  }

  void launch(const Problem& step, const std::byte* from, std::byte* to, Stream stream) const {
    link.permute(step, from + step.src_origin_bytes, to + step.dst_origin_bytes, stream);
  }

  void start(const Block& block, const Lane& lane) const {
    const blocks::Placement in = route.src == Way::direct ? block.real(Side::src) : block.packed(Side::src);
    const blocks::Placement out = route.dst == Way::direct ? block.real(Side::dst) : block.packed(Side::dst);
    if (route.src == Way::copied) copy(block.move(block.real(Side::src), in), src, lane.device_in, lane.stream);
    if (route.src == Way::carried) launch(block.move(block.real(Side::src), in), src, lane.device_in, lane.stream);
    if (route.src == Way::bounced) {
      on_cpu(block.move(block.real(Side::src), in), src, lane.pinned_in);
      copy(block.move(in, in), lane.pinned_in, lane.device_in, lane.stream);
    }
    launch(block.move(in, out), route.src == Way::direct ? src : lane.device_in,
           route.dst == Way::direct ? dst : lane.device_out, lane.stream);
    if (route.dst == Way::copied) copy(block.move(out, block.real(Side::dst)), lane.device_out, dst, lane.stream);
    if (route.dst == Way::carried) launch(block.move(out, block.real(Side::dst)), lane.device_out, dst, lane.stream);
    if (route.dst == Way::bounced) copy(block.move(out, out), lane.device_out, lane.pinned_out, lane.stream);
  }

  // Frees the lane's pinned buffers for its next block.
  void finish(const Block& block, const Lane& lane) const {
    link.wait(lane.stream);
    if (route.dst == Way::bounced)
      on_cpu(block.move(block.packed(Side::dst), block.real(Side::dst)), lane.pinned_out, dst);
  }
};

}  // namespace

bool transfer(Link& link, const Problem& problem, const std::byte* src, std::byte* dst, Stream stream, Tuning tuning) {
  const Memory src_memory = memory_of(link, src, problem.src_span());
  const Memory dst_memory = memory_of(link, dst, problem.dst_span());
  if (src_memory == Memory::device && dst_memory == Memory::device) return false;
  const bool blocking = src_memory == Memory::pageable || dst_memory == Memory::pageable;
  const bool capturing = link.capturing(stream);
  if (blocking && capturing) {
    fail(ErrorCode::bad_pointer, "the ", src_memory == Memory::pageable ? "source" : "destination",
         " is pageable host memory, which a graph cannot capture a transfer of; ",
         "pin it with cudaMallocHost or cudaHostRegister, or make the call outside the capture");
  }

  // A forked stream would belong to the capture until that ends, which is after this call has destroyed it.
  if (capturing) tuning.block_bytes *= std::exchange(tuning.lanes, 1);
  Route route = choose_route(problem, {src_memory, src}, {dst_memory, dst}, tuning);
  const auto bounce_if_partly_pinned = [&](Way& way, Side side, const std::byte* origin) {
    if (way == Way::copied && a_block_starts_pinned(link, route.grid, side, origin)) way = Way::bounced;
  };
  if (src_memory == Memory::pageable) bounce_if_partly_pinned(route.src, Side::src, src);
  if (dst_memory == Memory::pageable) bounce_if_partly_pinned(route.dst, Side::dst, dst);
  const Stages stages{link, route, by_kernel(route.src) ? link.device_address(src, "source") : src,
                      by_kernel(route.dst) ? link.device_address(dst, "destination") : dst};
  const int64_t count = route.grid.count();
  const int64_t lane_count = std::min<int64_t>(tuning.lanes, count);
  const Side order = dst_memory == Memory::device ? Side::src : Side::dst;
  if (src_memory == Memory::pageable) link.wait(stream);  // Earlier work on the stream may still be writing the source.

  Lanes lanes(link, stream);
  lanes.open(route, lane_count, blocking);
  for (int64_t index = 0; index < count + lane_count; ++index) {
    const Lane& lane = lanes.of_block(index);
    if (blocking && index >= lane_count) stages.finish(route.grid.block(index - lane_count, order), lane);
    if (index < count) stages.start(route.grid.block(index, order), lane);
    // Freeing takes the stream a few microseconds, which then pass during our own wait.
    if (count == 1) lanes.release_device_buffers();
  }
  lanes.mark_idle();
  return true;
}

}  // namespace cornerturn::staging
