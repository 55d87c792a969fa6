#pragma once

#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// Hands float32 results from op to op without rounding them to 16 bits between, so that the other passes find a
// float32 program. Outputs are still rounded, and so is whatever Program::keep_rounded marked.
void skip_rounding_to_halves(ops::Program& program);

}  // namespace flatrun::runtime::passes
