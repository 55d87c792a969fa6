#pragma once

#include "ops/program/program.h"

namespace flatrun::runtime {

// Twice the multiplications of a product, a convolution, attention or a recurrent layer, as the formula has them: a
// kernel may need fewer. 0 for the rest, whose time goes into moving data.
double count_flops(const ops::Instruction& instruction);

}  // namespace flatrun::runtime
