// The launchers that convert and quantise. They work on the current device, and all addresses are its own.
#pragma once

#include <cornerturn/target.hpp>

#include "cuda/plan/converting_plan.hpp"
#include "numeric/quantizing.hpp"

namespace cornerturn::cuda {

// `src` and `dst` are the problem's origins. They may be equal if each element is its own destination.
void convert_tiles(const ConvertingPlan& plan, const numeric::Converting& problem, uint64_t src, uint64_t dst,
                   Stream stream);
void load_convert_tiles();

void convert_elements(const numeric::Converting& problem, uint64_t src, uint64_t dst, Stream stream);
void load_convert_elements();

// Tests lower `most_panel_tiles`.
void quantize_tiles(const numeric::Quantizing& job, Stream stream, int64_t most_panel_tiles = 128);
void load_quantize_tiles();

}  // namespace cornerturn::cuda
