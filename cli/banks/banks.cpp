// cornerturn banks: counts the shared-memory bank conflicts in a kernel's code, and fixes them.
#include <charconv>
#include <iostream>

#include "../command.hpp"
#include "../picture.hpp"
#include "banks/analysis.hpp"
#include "base/text.hpp"

namespace cornerturn::cli {
namespace {

int bytes_from(const Arguments& arguments, int fallback) {
  const auto written = arguments.value("--bytes");
  if (!written) return fallback;
  int bytes = 0;
  const char* end = written->data() + written->size();
  if (std::from_chars(written->data(), end, bytes).ptr != end || bytes < 1) {
    fail(ErrorCode::invalid_argument, "--bytes is '", *written, "'; give 1, 2, 4, 8 or 16");
  }
  return bytes;
}

banks::Analysis analyse_offsets(const Arguments& arguments) {
  for (const char* name : {"--block", "--tile", "--store", "--load", "-D", "--for", "--if", "--solve"}) {
    if (arguments.has(name)) fail(ErrorCode::invalid_argument, "--offsets counts one warp by itself; leave out ", name);
  }
  return banks::analyse_warp(banks::parse_offsets(*arguments.value("--offsets")), bytes_from(arguments, 4),
                             banks::parse_op(arguments.value("--op").value_or("load")));
}

banks::Analysis analyse_code(const Arguments& arguments) {
  if (!arguments.has("--block") || !arguments.has("--tile")) {
    fail(ErrorCode::invalid_argument,
         "give --block, --tile and at least one --load or --store, or else --offsets; `cornerturn banks --help` has "
         "examples");
  }
  if (arguments.has("--op")) fail(ErrorCode::invalid_argument, "--op goes with --offsets; use --load and --store");
  banks::Kernel kernel{.block = *arguments.value("--block"),
                       .tile = *arguments.value("--tile"),
                       .defines = arguments.values("-D"),
                       .loops = arguments.values("--for"),
                       .guard = arguments.value("--if").value_or(""),
                       .access_bytes = bytes_from(arguments, 0)};
  for (const std::string& code : arguments.values("--store")) kernel.accesses.push_back({banks::Op::store, code});
  for (const std::string& code : arguments.values("--load")) kernel.accesses.push_back({banks::Op::load, code});
  return arguments.has("--solve") ? banks::solve(kernel) : banks::analyse(kernel);
}

int run_banks(const Arguments& arguments) {
  const banks::Analysis analysis = arguments.has("--offsets") ? analyse_offsets(arguments) : analyse_code(arguments);
  if (const auto path = arguments.value("--svg")) write_picture(*path, banks::to_svg(analysis));
  const bool has_conflict = !analysis.count.conflict_free();
  if (arguments.has("--json")) {
    std::cout << banks::to_json(analysis);
  } else {
    std::cout << banks::to_text(analysis);
    if (has_conflict && !analysis.solution && !arguments.has("--offsets")) std::cout << "Add --solve for a fix.\n";
  }
  return arguments.has("--check") && has_conflict ? exit_found_fault : exit_success;
}

}  // namespace

Command banks_command() {
  using Kind = Option::Kind;
  return {"banks",
          "Find and fix shared-memory bank conflicts in your own kernel. Needs no GPU",
          {"cornerturn banks --block 16x16 --tile 'float tile[16][17]' --solve \\\n"
           "      --store 'tile[threadIdx.x][threadIdx.y]' --load 'tile[threadIdx.y][threadIdx.x]'",
           "cornerturn banks --block 32x8 -D TILE=32 --for j=0:TILE:8 --tile 'half t[TILE][TILE]' --check \\\n"
           "      --store 't[threadIdx.y + j][threadIdx.x]' --load 't[threadIdx.x][threadIdx.y + j]'",
           "cornerturn banks --offsets \"$(seq 0 8 248)\" --bytes 4 --op load"},
          {{"--block", "XxYxZ", "The block's threads, such as 256, 32x8 or 8x8x4"},
           {"--tile", "CODE", "The shared array's declaration, such as 'float tile[32][33]'"},
           {"--store", "CODE", "A write to the tile, or the whole statement. May be repeated", Kind::repeated},
           {"--load", "CODE", "A read of the tile, or the whole statement. May be repeated", Kind::repeated},
           {"-D", "NAME=VALUE", "A constant, variable, type or macro. May be repeated", Kind::repeated},
           {"--for", "NAME=START:STOP[:STEP]", "A loop, which stops before STOP; C's form works too. May be repeated",
            Kind::repeated},
           {"--if", "CONDITION", "Only the threads for which this holds make the accesses"},
           {"--solve", "", "Find the smallest padding and an XOR swizzle, and print the code to paste", Kind::flag},
           {"--check", "", "Exit with status 1 if the code as given has a conflict", Kind::flag},
           {"--json", "", "Print JSON", Kind::flag},
           {"--svg", "FILE", "Draw the tile coloured by bank, with the worst warp's accesses"},
           {"--offsets", "LIST", "Instead of code, count one warp from its 32 byte offsets; - is an idle lane"},
           {"--bytes", "N",
            "The width of each bare address, and of each access with no cast (default: the element's, or 4 with "
            "--offsets)"},
           {"--op", "load|store", "What the warp does, with --offsets (default: load)"}},
          run_banks};
}

}  // namespace cornerturn::cli
