// The plain and the SIMD kernels of these primitives differ only in the function that does a row.
#pragma once

#include <string>

#include "kernels/cpu/loops/row_loops.h"
#include "ops/primitives/decoder_layers.h"

namespace flatrun::kernels::cpu::plain {

// `scale` may be null, and `y` may be `x`.
using RmsRow = void (*)(const float* x, const float* scale, float* y, Int count, const ops::RmsNorm& norm);
// In double, which also serves a row that is beyond a tuned kernel's range.
void rms_row(const float* x, const float* scale, float* y, Int count, const ops::RmsNorm& norm);
Kernel rms_norm_kernel(std::string name, RmsRow row, const ops::RmsNorm& norm, const Request& request);

// For the elements of a head that turn.
using RotaryRow = void (*)(const float* x, const float* cos, const float* sin, float* y, Int count, bool interleaved);
Kernel rotary_kernel(std::string name, RotaryRow row, const ops::Rotary& rotary, const Request& request);

Kernel gate_kernel(std::string name, const RowFinder& rows, const ops::Gate& gate, const Request& request);

}  // namespace flatrun::kernels::cpu::plain
