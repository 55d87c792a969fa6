#include "ops/primitives/linear_algebra.h"

#include <algorithm>

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {
namespace {

// [..., m, n] to [..., min(m, n)].
Value main_diagonal(Value matrices) {
  const Matrices x(matrices.shape());
  const Value flat = reshape(matrices, join(x.batch, {x.rows * x.columns}));
  std::vector<Range> ranges = whole_ranges(flat);
  ranges.back() = {.count = std::min(x.rows, x.columns), .step = x.columns + 1};
  return slice(flat, ranges);
}

Value with_diagonal(Value matrices, Value diagonal) {
  const Matrices x(matrices.shape());
  const Shape expected = join(x.batch, {std::min(x.rows, x.columns)});
  require(diagonal.shape() == expected, "the diagonal must have shape {}, found {}", expected, diagonal.shape());
  if (matrices.size() == 0) return matrices;
  Program& program = matrices.program();
  const Value on_diagonal = equal(unsqueeze(iota(program, x.rows), {1}), iota(program, x.columns));
  // The diagonal is as long as the shorter side, and is repeated along the other.
  return where(on_diagonal, unsqueeze(diagonal, {x.rows < x.columns ? -1 : -2}), matrices);
}

Value diag(const Call& op) {
  const Value x = op.input(0);
  const bool is_vector = x.rank() < 2 || (x.rank() == 2 && (x.extent(0) == 1 || x.extent(1) == 1));
  const Shape half = is_vector ? Shape{x.size()} : x.shape();
  const Value zeros = full(op.program(), {x.dtype(), {x.size(), x.size()}}, 0);
  return reshape(with_diagonal(zeros, flatten(x)), join(half, half));
}

Value diag_part(const Call& op) {
  const Value x = op.input(0);
  const Shape half = pick(x.shape(), axis_range(0, x.rank() / 2));
  require(x.rank() >= 2 && x.shape() == join(half, half), "the shape must have two equal halves, found {}", x.shape());
  return reshape(main_diagonal(as_matrix(x, x.rank() / 2)), half);
}

Value matrix_set_diag(const Call& op) { return with_diagonal(op.input(0), cast(op.input(1), op.input(0).dtype())); }

Value trace(const Call& op) { return squeeze(sum(main_diagonal(op.input(0)), {-1}), {-1}); }

// Integer argument 2 chooses among libnd4j's algorithms.
Values svd(const Call& op) {
  return op.program().emit(Svd{.vectors = op.int_arg(1) != 0, .full = op.int_arg(0) != 0}, {op.input(0)});
}

Value cholesky(const Call& op) { return emit(Cholesky{}, {op.input(0)}); }

Value matrix_inverse(const Call& op) { return emit(Inverse{}, {op.input(0)}); }

Value matrix_determinant(const Call& op) { return emit(Determinant{}, {op.input(0)}); }

Value log_matrix_determinant(const Call& op) { return emit(Determinant{.log = true}, {op.input(0)}); }

Value logdet(const Call& op) { return 2 * squeeze(sum(log(main_diagonal(cholesky(op))), {-1}), {-1}); }

}  // namespace

void add_linear_algebra(Ops& ops) {
  ops.add({"diag", "MatrixDiag"}, diag);
  ops.add({"diag_part", "DiagPart"}, diag_part);
  ops.add({"matrix_set_diag", "MatrixSetDiag"}, matrix_set_diag);
  ops.add("trace", trace);
  ops.add("svd", svd);
  ops.add("cholesky", cholesky);
  ops.add("matrix_inverse", matrix_inverse);
  ops.add("matrix_determinant", matrix_determinant);
  ops.add("log_matrix_determinant", log_matrix_determinant);
  ops.add("logdet", logdet);
}

}  // namespace flatrun::ops::samediff
