// cornerturn diagnose: finds the faults in a CUDA program by running it with its kernels interpreted.
#include "diagnose/diagnose.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <iostream>
#include <sstream>

#include "../command.hpp"
#include "../files/interruption.hpp"
#include "../picture.hpp"
#include "problem/notation.hpp"

namespace cornerturn::cli {
namespace {

diagnose::DiagnoseOptions diagnose_options_from(const Arguments& arguments) {
  diagnose::DiagnoseOptions options{.files = arguments.values("FILE"),
                                    .include_folders = arguments.values("-I"),
                                    .defines = arguments.values("-D"),
                                    .arguments = arguments.values("--"),
                                    .launch = arguments.value("--launch").value_or(""),
                                    .buffers = arguments.values("--buffer"),
                                    .output_descriptor = arguments.has("--json") ? STDERR_FILENO : STDOUT_FILENO,
                                    .check_interruption = throw_if_interrupted};
  for (const std::string& some : arguments.values("--nvcc-option")) {
    std::istringstream words(some);
    for (std::string word; words >> word;) options.nvcc_options.push_back(word);
  }
  if (!options.buffers.empty() && options.launch.empty())
    fail(ErrorCode::invalid_argument, "--buffer goes with --launch");
  if (const auto typed = arguments.value("--seconds")) {
    const char* end = typed->data() + typed->size();
    if (std::from_chars(typed->data(), end, options.seconds).ptr != end || !(options.seconds > 0)) {
      fail(ErrorCode::invalid_argument, "--seconds is '", *typed, "'; give a positive number, such as 120");
    }
  }
  if (const auto typed = arguments.value("--memory")) options.memory_bytes = parse_size_bytes(*typed);
  return options;
}

// The first result that is wrong, or else the last that is right.
void draw(const diagnose::Diagnosis& diagnosis, const std::string& path) {
  diagnose::MoveVerdict shown;
  for (const diagnose::LaunchSummary& launch : diagnosis.launches) {
    if (!shown.fault && !launch.moved.map.squares.empty()) shown = launch.moved;
  }
  write_picture(path, to_svg(shown));
}

int run_diagnose(const Arguments& arguments) {
  const diagnose::DiagnoseOptions options = diagnose_options_from(arguments);
  diagnose::Diagnosis diagnosis;
  run_interruptibly([&] { diagnosis = run_program(options); });
  std::cout << (arguments.has("--json") ? to_json(diagnosis) : to_text(diagnosis));
  if (const auto path = arguments.value("--svg")) draw(diagnosis, *path);
  if (std::ranges::any_of(diagnosis.findings, &diagnose::Finding::is_error)) return exit_found_fault;
  if (!diagnosis.has_run) {
    fail(ErrorCode::invalid_argument,
         diagnosis.exit_status ? "the program failed before it ran any kernel" : diagnosis.findings.back().message);
  }
  return arguments.has("--check") && !diagnosis.findings.empty() ? exit_found_fault : exit_success;
}

}  // namespace

Command diagnose_command() {
  using Kind = Option::Kind;
  return {
      "diagnose",
      "Find the races, stray accesses and other faults in your own CUDA program. Needs nvcc, but no GPU",
      {"cornerturn diagnose my.cu", "cornerturn diagnose my.cu -I include -D TILE=16 --svg result.svg -- 100 500",
       "cornerturn diagnose kernel.cu --launch 'k<<<dim3(4,4), dim3(16,16)>>>(in, out, 50)' \\\n"
       "      --buffer 'float in[2500]' --buffer 'float out[2500]'"},
      {{"FILE", "", "The program's source files. Its host code is run, with the arguments that follow --",
        Kind::repeated, true},
       {"-I", "FOLDER", "A folder of headers. May be repeated", Kind::repeated},
       {"-D", "NAME[=VALUE]", "A macro. May be repeated", Kind::repeated},
       {"--nvcc-option", "OPTION", "More for nvcc, as in --nvcc-option=-std=c++20. May be repeated", Kind::repeated},
       {"--launch", "CODE", "Run this launch instead of a main"},
       {"--buffer", "CODE", "A device array for --launch, such as 'float in[2500]'. May be repeated", Kind::repeated},
       {"--seconds", "N", "Cut the run short after this long (default: 30)"},
       {"--memory", "SIZE", "Cut the run short when it holds this much (default: 4GiB)"},
       {"--check", "", "Exit with status 1 on a warning too", Kind::flag},
       {"--json", "", "Print JSON, and send the program's own output to standard error", Kind::flag},
       {"--svg", "FILE", "Draw which parts of a transpose are right, wrong and unwritten"}},
      run_diagnose,
      true};
}

}  // namespace cornerturn::cli
