// Diagonals of the matrices in the last two axes.
#pragma once

#include "ops/program/program.h"

namespace flatrun::ops {

// int64 [rows, columns]: how far each cell is above the main diagonal.
Value diagonal_offsets(Program& program, Int rows, Int columns);

// [..., m, n] to [..., min(m, n)].
Value main_diagonal(Value matrices);

}  // namespace flatrun::ops
