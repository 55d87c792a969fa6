// Errors for a cache that is longer than the model can take.
#pragma once

#include "runtime/session/call.h"

namespace flatrun::runtime {

// 0 is no limit.
void require_within_max_length(Int length, Int max_length);

// Call it from a catch block, for a run that had a cache of this length. If the run went past the end of one of the
// model's tables of positions, the error then says that the context is full.
[[noreturn]] void rethrow_with_context(const BoundGraph& graph, const Backend& backend, const Call& call, Int length);

}  // namespace flatrun::runtime
