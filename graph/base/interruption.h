// Lets a timeout or a cancellation end work that is under way: planning, or one long kernel.
#pragma once

#include <cstdint>

namespace flatrun {

// Checks this thread's Interruption, if it has one.
void check_interruption();

// For a loop that can run long. `work` is roughly the simple operations since the last call. A call costs a few
// nanoseconds, and checks once a million or so have added up.
void note_work(std::int64_t work);

}  // namespace flatrun
