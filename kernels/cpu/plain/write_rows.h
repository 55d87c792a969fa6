#pragma once

#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::plain {

// The update of a cache, which is [batch * heads, rows, row_bytes] before and after.
struct CacheUpdate {
  Int batch = 1;
  Int heads = 1;
  std::size_t row_bytes = 0;
  Int old_rows = 0;
  Int new_rows = 0;
  Int capacity = 0;  // from one head of the result to the next, in rows
  Int count = 0;     // of the rows that are written to each head
};

// Inputs: the cache, the rows, and their positions. Without positions the rows go after the old ones. If the result has
// the cache's address, the old rows are where they belong already.
void write_rows(const Context& context, const CacheUpdate& update);

}  // namespace flatrun::kernels::cpu::plain
