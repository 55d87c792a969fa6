#pragma once

#include "ops/expr/expr.h"

namespace flatrun::ops::samediff {

// Flattens the given axes of a tensor into the columns of a matrix, and the other axes into its rows. For axis 1 of
// [2, 3, 4], the matrix is [8, 3].
class Groups {
 public:
  Groups(Value x, const Ints& axes) {
    const Ints spanned = normalize_axes(axes, x.rank());
    order_ = join(other_axes(spanned, x.rank()), spanned);
    shape_ = pick(x.shape(), order_);
    first_spanned_ = x.rank() - std::ssize(spanned);
  }

  Value rows_of(Value x) const { return as_matrix(transpose(x, order_), first_spanned_); }
  Value restored(Value rows) const { return transpose(reshape(rows, shape_), inverse_permutation(order_)); }

 private:
  Ints order_;
  Shape shape_;
  Int first_spanned_;
};

}  // namespace flatrun::ops::samediff
