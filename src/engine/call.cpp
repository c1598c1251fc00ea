#include "engine/call.hpp"

#include "base/text.hpp"
#include "cuda/device.hpp"
#include "engine/visit.hpp"
#include "transfer/pipeline.hpp"

namespace cornerturn::engine {
namespace {

std::optional<std::size_t> workspace_limit(const InPlaceOptions& options) {
  const Workspace& own = options.workspace;
  if (own.data == nullptr && own.bytes > 0) {
    fail(ErrorCode::bad_pointer, "the workspace has ", own.bytes, " bytes but a null pointer; give both, or neither");
  }
  if (own.data == nullptr) return options.max_workspace_bytes;
  return std::min(own.bytes, options.max_workspace_bytes.value_or(own.bytes));
}

Stream stream_of(const Target& target) {
  const auto* gpu = std::get_if<Cuda>(&target);
  return gpu != nullptr ? gpu->stream : nullptr;
}

// Returns false, having done nothing, unless the target takes host memory and one side is that.
bool transfers(const Target& target, const Processor& processor, const Problem& problem, const Origins& origins) {
  const auto* gpu = std::get_if<Cuda>(&target);
  return gpu != nullptr && gpu->allow_host_memory &&
         transfer::run(*transfer::link_to(processor.device), problem, origins.src, origins.dst, gpu->stream);
}

}  // namespace

void call(const Target& target, const Problem& problem, const void* src, void* dst, const InPlaceOptions& options,
          const LendWorkspace& lend) {
  const Processor processor = Processor::of(target);
  if (problem.empty()) return;
  const Origins given = checked_origins(problem, src, dst);
  const Visit visit(processor, problem);
  const bool in_place = src == dst;
  if (!in_place && transfers(target, processor, problem, given)) return;
  const Origins origins = visit.addresses(given);
  const StepOptions wishes{in_place, in_place ? workspace_limit(options) : std::nullopt, 0, true};
  const Steps steps = plan(problem, processor, wishes, processor.alignment_class(problem, origins));
  const Stream stream = stream_of(target);
  const auto run_with = [&](std::byte* workspace) { run(steps, problem, processor, origins, workspace, stream); };
  const int64_t bytes = workspace_bytes(steps);
  if (bytes == 0 || options.workspace.data != nullptr) {
    run_with(visit.workspace(options.workspace, steps, given));
  } else if (processor.gpu == nullptr) {
    run_with(allocate_on_host(bytes, "a workspace", "free some memory, or set a lower max_workspace_bytes").get());
  } else if (std::byte* lent = lend ? lend(bytes) : nullptr) {
    run_with(lent);
  } else {
    run_with(cuda::Buffer(bytes, stream).data());
  }
}

void move(const Target& target, const Problem& problem, const std::byte* src, std::byte* dst, int64_t whole_bytes) {
  if (problem.empty()) return;
  const Processor processor = Processor::of(target);
  const Origins origins = origins_of(problem, src, dst);
  if (transfers(target, processor, problem, origins)) return;
  plan_and_run(problem, processor, {.whole_bytes = whole_bytes}, origins, stream_of(target));
}

KeptPlan::KeptPlan(const Processor& processor, const Problem& problem, const StepOptions& options)
    : processor_(processor), problem_(problem), in_place_(options.in_place) {
  const int count = static_cast<int>(processor.alignments().size());
  steps_.reserve(count);
  for (int k = 0; k < count; ++k) steps_.push_back(plan(problem, processor, options, k));
}

void KeptPlan::run(const void* src, void* dst, const RunOptions& options) const {
  if (problem_.empty()) return;
  const Origins given = checked_origins(problem_, src, dst);
  check_kept_pointers(in_place_, src, dst);
  const Visit visit(processor_, problem_);
  const Origins origins = visit.addresses(given);
  const Steps& steps = steps_[processor_.alignment_class(problem_, origins)];
  engine::run(steps, problem_, processor_, origins, visit.workspace(options.workspace, steps, given), options.stream);
}

}  // namespace cornerturn::engine
