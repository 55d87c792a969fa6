// Dense factorisations, a panel of columns at a time. Eigen's are single calls, which nothing could interrupt.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

namespace flatrun::kernels::cpu::plain {

using Matrix = Eigen::MatrixXd;

// These read only that triangle of `a`.
Matrix solve_lower(const Matrix& a, Matrix b, bool unit_diagonal = false);
Matrix solve_upper(const Matrix& a, Matrix b);

// The lower factor, from the lower triangle. Empty if the matrix is not positive definite.
std::optional<Matrix> cholesky_factor(Matrix x);

// Of a square matrix, with partial pivoting.
struct Lu {
  explicit Lu(Matrix x);

  Matrix solve(const Matrix& b) const;

  Matrix factors;                     // U, and below it L without its diagonal of ones
  std::vector<Eigen::Index> sources;  // for each row of the factors, the row of x
  double sign = 1;                    // of that permutation
};

struct Qr {
  // Q gets this many columns, and R as many rows.
  Qr(Matrix x, Eigen::Index inner);

  Matrix q;
  Matrix r;
};

}  // namespace flatrun::kernels::cpu::plain
