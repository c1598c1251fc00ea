#include "engine/list.hpp"

#include "cpu/list.hpp"
#include "cuda/list.hpp"
#include "engine/converting.hpp"
#include "engine/visit.hpp"

namespace cornerturn::engine {
namespace {

using lists::List;
using lists::Member;

// Neighbours in a list often lie in one allocation, and a GPU's driver is asked once for each.
class AddressBook {
 public:
  AddressBook(const Processor& processor, const Visit& visit, const char* role)
      : visit_(visit), role_(role), on_gpu_(processor.gpu != nullptr) {}

  std::byte* address(const void* pointer) {
    if (on_gpu_ && !known_.holds(pointer)) known_ = cuda::device_allocation_of(pointer);
    return known_.holds(pointer) ? static_cast<std::byte*>(const_cast<void*>(pointer)) : visit_.address(pointer, role_);
  }

 private:
  const Visit& visit_;
  const char* role_;
  bool on_gpu_;
  cuda::Allocation known_;
};

void check_addresses(const Processor& processor, const Visit& visit, List& list) {
  if (auto& conversion = list.conversion()) {
    if (auto& values = conversion->scale.values) values = visit.address(*values, "scale");
    if (auto& values = conversion->shift.values) values = visit.address(*values, "shift");
  }
  AddressBook sources(processor, visit, "source");
  AddressBook destinations(processor, visit, "destination");
  for (Member& member : list.members()) {
    try {
      member.src = sources.address(member.src);
      member.dst = destinations.address(member.dst);
      if (processor.gpu == nullptr || !list.conversion()) continue;
      const numeric::Converting problem = list.converting_of(member);
      check_gpu_strides(problem);
      check_gpu_addresses(problem, address_of(member.src), address_of(member.dst));
    } catch (const Error& error) {
      List::blame(member.index, error);
    }
  }
}

void run_alone(const Cuda& target, const List& list, const Member& member) {
  if (list.conversion()) return convert(target, list.converting_of(member), member.src, member.dst);
  const Problem problem = list.problem_of(member);
  plan_and_run(problem, Processor::of(target), {.one_shot = true}, origins_of(problem, member.src, member.dst),
               target.stream);
}

// Large members go first, and each launch goes once it is full, so the GPU works while the rest is planned.
void run_on_gpu(const Cuda& target, const GpuFacts& gpu, const List& list, const ListTuning& tuning) {
  const auto is_small = [&](const Member& member) { return member.bytes() < tuning.alone_bytes; };
  const bool shares = std::ranges::count_if(list.members(), is_small) >= tuning.least_members;
  int64_t small_bytes = 0;
  for (const Member& member : list.members()) {
    if (shares && is_small(member)) {
      small_bytes += member.bytes();
    } else {
      run_alone(target, list, member);
    }
  }
  if (!shares) return;

  const int box_bytes = list_box_bytes(small_bytes, gpu, tuning);
  ListLaunch launch;
  const auto send = [&](bool is_last) {
    launch.listed.least_bulk_bytes = gpu.bulk_copy ? tuning.least_bulk_bytes : INT32_MAX;
    launch.listed.precedes_sibling = !is_last;
    cuda::move_list(launch, list.conversion(), tuning.threads, target.stream);
    launch = {.listed = {.follows_sibling = true}};
  };
  std::vector<const Member*> misfits;
  for (const Member& member : list.members()) {
    if (!is_small(member)) continue;
    // Some kernel of ours then comes next, whether or not the member fits.
    if (!launch.has_room_for(member)) send(false);
    if (!launch.add(list, member, box_bytes, tuning)) misfits.push_back(&member);
  }
  if (launch.listed.count > 0) send(true);
  for (const Member* member : misfits) run_alone(target, list, *member);
}

}  // namespace

void call_many(const Target& target, List& list, const ListTuning& tuning) {
  const Processor processor = Processor::of(target);
  const auto* gpu = std::get_if<Cuda>(&target);
  if (gpu != nullptr && gpu->allow_host_memory) {
    fail(ErrorCode::invalid_argument, "a list is not transferred, so it cannot stage host memory; ",
         "leave out allow_host_memory, or call permute for each member");
  }
  if (list.members().empty()) return;
  lists::check_overlaps(list);
  const Problem one_pointer{.run_bytes = 1};
  const Visit visit(processor, one_pointer);
  check_addresses(processor, visit, list);
  if (gpu == nullptr) return cpu::run_list(list, processor.threads);
  run_on_gpu({gpu->stream, processor.device}, *processor.gpu, list, tuning);
}

}  // namespace cornerturn::engine
