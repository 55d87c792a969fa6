// Numbers of fewer than 8 bits, several to a byte.
#pragma once

#include "ops/program/program.h"

namespace flatrun::ops {

// From uint8 [rows, bytes] to uint8 [rows, count]: the first numbers of each row. A byte's low bits come first.
Value unpack_bits(Value bytes, int bits, Int count);

}  // namespace flatrun::ops
