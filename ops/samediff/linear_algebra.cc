// Factorisations, determinants and solvers.
#include "ops/primitives/linear_algebra.h"

#include <algorithm>
#include <limits>

#include "graph/formats/flatgraph/codes.h"
#include "ops/expr/matrices.h"
#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {
namespace {

// Integer argument 2 chooses among libnd4j's algorithms.
Values svd(const Call& op) {
  return op.program().emit(Svd{.vectors = op.int_arg(1) != 0, .full = op.int_arg(0) != 0}, {op.input(0)});
}

Values qr(const Call& op) { return op.program().emit(Qr{.full = op.bool_arg(0, false)}, {op.input(0)}); }

Values lu(const Call& op) {
  const DType dtype = op.int_args().empty() ? DType::kInt32 : graph::dtype_from_samediff(op.int_arg(0));
  require(dtype == DType::kInt32 || dtype == DType::kInt64, "the permutation must be int32 or int64, found {}", dtype);
  const Values factors = op.program().emit(Lu{}, {op.input(0)});
  return {factors[0], cast(factors[1], dtype)};
}

Value cholesky(const Call& op) { return emit(Cholesky{}, {op.input(0)}); }

Value matrix_inverse(const Call& op) { return emit(Inverse{}, {op.input(0)}); }

Value matrix_determinant(const Call& op) { return emit(Determinant{}, {op.input(0)}); }

Value log_matrix_determinant(const Call& op) { return emit(Determinant{.log = true}, {op.input(0)}); }

Value logdet(const Call& op) { return 2 * squeeze(sum(log(main_diagonal(cholesky(op))), {-1}), {-1}); }

Value sqrtm(const Call& op) { return emit(MatrixRoot{}, {op.input(0)}); }

Value solution(const Call& op, Solve::Part part, bool adjoint) {
  const Value b = op.input(1);
  const Value a = cast(op.input(0), b.dtype());
  require_float(op.input(0).type());
  return emit(Solve{part}, {adjoint ? transposed(a) : a, b});
}

Value solve(const Call& op) { return solution(op, Solve::kWhole, op.bool_arg(0, false)); }

Value triangular_solve(const Call& op) {
  const bool lower = op.bool_arg(0, true);
  const bool adjoint = op.bool_arg(1, false);
  return solution(op, lower != adjoint ? Solve::kLower : Solve::kUpper, adjoint);
}

// The least x among those that minimise |a x - b|^2 + penalty |x|^2. Singular values serve any shape and rank, where
// the normal equations would square the condition number.
Value lstsq(const Call& op) {
  require_float(op.input(0).type());
  const Value a = cast(op.input(0), DType::kFloat64);
  const Value b = cast(op.input(1), DType::kFloat64);
  require_right_sides(a.shape(), b.shape());
  const bool is_fast = op.bool_arg(0, true);
  const double penalty = is_fast ? op.float_arg(0, 0) : 0;
  const Values factors = op.program().emit(Svd{}, {a});
  const Value s = unsqueeze(factors[0], {-1});
  const Value noise = largest(s, {-2}) * std::max(a.extent(-2), a.extent(-1)) * std::numeric_limits<double>::epsilon();
  const Value gain = where(s > noise, 1 / (s + penalty / s), 0);
  return cast(matmul(factors[2], gain * matmul(transposed(factors[1]), b)), op.input(0).dtype());
}

}  // namespace

void add_linear_algebra(Ops& ops) {
  ops.add("svd", svd);
  ops.add("qr", qr);
  ops.add("lu", lu);
  ops.add("cholesky", cholesky);
  ops.add("matrix_inverse", matrix_inverse);
  ops.add("matrix_determinant", matrix_determinant);
  ops.add("log_matrix_determinant", log_matrix_determinant);
  ops.add("logdet", logdet);
  ops.add("sqrtm", sqrtm);
  ops.add("solve", solve);
  ops.add("triangular_solve", triangular_solve);
  ops.add({"lstsq", "MatrixSolveLs", "solve_ls"}, lstsq);
}

}  // namespace flatrun::ops::samediff
