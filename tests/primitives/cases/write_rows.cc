#include "ops/primitives/write_rows.h"

#include "tests/primitives/case.h"

namespace flatrun::test {
namespace {

using ops::WriteRows;

CASES("each sample has its own positions") {
  const Tensor cache = f32({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  const Tensor rows = f32({2, 2, 1}, {-1, -2, -3, -4});
  cases.add(WriteRows{2, 2}, {cache, rows, i64({2, 1}, {1, 0})},
            {.expected = {f32({2, 2, 2}, {1, -1, 3, -2, -3, 6, -4, 8})}});
  cases.add(WriteRows{2, 4}, {cache, rows, i64({2, 1}, {3, 1})},
            {.expected = {f32({2, 2, 4}, {1, 2, 0, -1, 3, 4, 0, -2, 5, -3, 0, 0, 7, -4, 0, 0})}});
  cases.add(WriteRows{1, 2}, {f32({1, 0, 2}, {}), f32({1, 2, 2}, {1, 2, 3, 4}), i64({1, 2}, {1, 0})},
            {.expected = {f32({1, 2, 2}, {3, 4, 1, 2})}});
}

CASES("what does not fit") {
  const Tensor cache = f32({1, 2}, {1, 2});
  for (const double position : {-1, 3}) {
    cases.add(WriteRows{1, 3}, {cache, f32({1, 1}, {5}), i64({1, 1}, {position})}, {.error = "out of range"});
  }
  cases.add(WriteRows{1, 1}, {cache, f32({1, 1}, {5}), i64({1, 1}, {0})}, {.error = "do not fit"});
  cases.add(WriteRows{1, 2}, {cache, f32({1, 1}, {5}), i64({1}, {0})}, {.error = "the positions"});
}

}  // namespace
}  // namespace flatrun::test
