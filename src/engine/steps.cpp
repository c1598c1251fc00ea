#include "engine/steps.hpp"

#include "base/text.hpp"
#include "cpu/in_place.hpp"
#include "cpu/permute.hpp"
#include "cuda/device.hpp"
#include "cuda/permute.hpp"
#include "cuda/plan/recent_plans.hpp"

namespace cornerturn::engine {
namespace {

constexpr AlignmentClasses cpu_alignments{1, 2, 4, 8, 16, cpu::line_bytes};
constexpr GpuFacts h100;

}  // namespace

std::string describe(const Processor& processor) {
  if (processor.gpu == nullptr) return "On the CPU.\n";
  if (processor.device < 0) return "On the GPU, planned as for an H100 since no GPU was found.\n";
  return text("On GPU ", processor.device, ", ", cuda::name_of(processor.device), ".\n");
}

Processor Processor::of(const Target& target) {
  if (const auto* gpu = std::get_if<Cuda>(&target)) {
    const int device = cuda::resolve_device(gpu->device);
    return {.gpu = &cuda::facts_of(device), .device = device};
  }
  const int threads = std::get<Cpu>(target).threads;
  if (threads < 0) {
    fail(ErrorCode::invalid_argument, "threads is ", threads, "; give 1 or more, or 0 to let the library choose");
  }
  return {.threads = threads};
}

Processor Processor::for_preview(const Target& target) {
  return std::holds_alternative<Cuda>(target) && cuda::device_count() == 0 ? Processor{.gpu = &h100} : of(target);
}

const AlignmentClasses& Processor::alignments() const { return gpu != nullptr ? gpu_alignments : cpu_alignments; }

// The CPU's loads take any address.
int Processor::alignment_class(const Problem& problem, const Origins& origins) const {
  const uint64_t lowest_src = gpu != nullptr ? address_of(origins.src) + problem.src_span().begin : 0;
  return class_of(address_of(origins.dst) | lowest_src, alignments());
}

Steps plan(const Problem& problem, const Processor& processor, const StepOptions& options, int alignment_class) {
  if (problem.empty()) return {};
  const int alignment = processor.alignments()[alignment_class];
  const GpuFacts* gpu = processor.gpu;
  if (!options.in_place) {
    const Search search = options.one_shot ? Search::hasty : Search::thorough;
    if (gpu != nullptr) return recent_plan_for_gpu(problem, alignment, *gpu, search);
    return cpu::plan_tiling(problem, alignment, cpu::machine_tuning(), options.whole_bytes);
  }
  InPlaceSteps steps{plan_in_place(problem, gpu != nullptr ? gpu_tuning::in_place(*gpu) : cpu::in_place_tuning(),
                                   options.max_workspace_bytes)};
  if (gpu != nullptr) steps.kernels = plan_gpu_passes(steps.plan, alignment, *gpu);
  return steps;
}

int64_t workspace_bytes(const Steps& steps) {
  const auto* in_place = std::get_if<InPlaceSteps>(&steps);
  return in_place == nullptr ? 0 : in_place->plan.workspace_bytes;
}

void run(const Steps& steps, const Problem& problem, const Processor& processor, const Origins& origins,
         std::byte* workspace, Stream stream) {
  if (const auto* kernel = std::get_if<GpuPlan>(&steps)) {
    cuda::run(*kernel, problem, origins.src, origins.dst, stream);
  } else if (const auto* tiling = std::get_if<cpu::Tiling>(&steps)) {
    cpu::run(*tiling, origins.src, origins.dst, processor.threads);
  } else if (const auto* in_place = std::get_if<InPlaceSteps>(&steps)) {
    if (processor.gpu == nullptr) return cpu::run_in_place(in_place->plan, origins.dst, workspace, processor.threads);
    cuda::run_in_place(in_place->plan, in_place->kernels, origins.dst, workspace, processor.device, stream);
  }
}

void plan_and_run(const Problem& problem, const Processor& processor, const StepOptions& options,
                  const Origins& origins, Stream stream) {
  run(plan(problem, processor, options, processor.alignment_class(problem, origins)), problem, processor, origins,
      nullptr, stream);
}

std::string describe(const Steps& steps, const Problem& problem, const Processor& processor) {
  const std::string where = describe(processor);
  if (const auto* kernel = std::get_if<GpuPlan>(&steps)) return where + describe(*kernel);
  if (const auto* tiling = std::get_if<cpu::Tiling>(&steps)) {
    return where + cpu::describe(*tiling, problem, processor.threads);
  }
  if (const auto* in_place = std::get_if<InPlaceSteps>(&steps)) return where + describe(in_place->plan);
  return where + "The array is empty, so nothing runs.\n";
}

}  // namespace cornerturn::engine
