// Errors for a cache that is longer than the model can take.
#pragma once

#include "graph/base/integers.h"

namespace flatrun::runtime {

// 0 is no limit.
void require_within_max_length(Int length, Int max_length);

// Call it from a catch block, for the error of a run that was to add `new_positions` to a cache of `length`. If the run
// went past the end of a table of positions, the message says that the context is full.
[[noreturn]] void rethrow_with_context(Int length, Int new_positions);

}  // namespace flatrun::runtime
