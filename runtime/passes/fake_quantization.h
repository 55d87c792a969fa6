#pragma once

#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {

// Joins quantising to 16 bits and dequantising into one pass. It must come before anything simplifies their formulas.
Rules fake_quantization();

}  // namespace flatrun::runtime::passes
