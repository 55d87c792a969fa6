#include "ops/expr/matrices.h"

#include <algorithm>

#include "ops/expr/expr.h"
#include "ops/primitives/linear_algebra.h"

namespace flatrun::ops {

Value diagonal_offsets(Program& program, Int rows, Int columns) {
  return iota(program, columns) - unsqueeze(iota(program, rows), {1});
}

Value main_diagonal(Value matrices) {
  const Matrices x(matrices.shape());
  const Value flat = reshape(matrices, join(x.batch, {x.rows * x.columns}));
  std::vector<Range> ranges = whole_ranges(flat);
  ranges.back() = {.count = std::min(x.rows, x.columns), .step = x.columns + 1};
  return slice(flat, ranges);
}

}  // namespace flatrun::ops
