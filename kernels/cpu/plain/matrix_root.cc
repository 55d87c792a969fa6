// Björck and Hammarling's method: the root of a triangular Schur factor follows column by column.
#include <Eigen/Jacobi>
#include <complex>
#include <limits>

#include "graph/base/check.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/cpu/plain/matrices.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using Complex = std::complex<double>;
using ComplexMatrix = Eigen::MatrixXcd;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// x = u t u^H with t upper triangular, by shifted QR steps. Eigen's is a single call, which nothing could interrupt.
class Schur {
 public:
  explicit Schur(const Matrix& x) : t(x.cast<Complex>()), u(ComplexMatrix::Identity(x.rows(), x.rows())) {
    for (Int column = 0; column < t.cols(); ++column) {
      for (Int row = t.rows() - 1; row > column + 1; --row) clear(row, column);
    }
  }

  // False if the eigenvalues do not converge.
  bool converge() {
    constexpr int kMostStepsPerValue = 300;  // three are usual
    for (Int last = t.rows() - 1, steps = 0; last > 0;) {
      Int first = last;
      while (first > 0 && !splits_before(first)) --first;
      if (first == last) {
        --last;
        steps = 0;
        continue;
      }
      if (++steps > kMostStepsPerValue) return false;
      // Now and then an arbitrary shift, since the usual one makes no progress on some matrices.
      const Complex shift = steps % 10 == 0 ? t(last, last) + 0.75 * std::abs(t(last, last - 1)) : usual_shift(last);
      rotate(first + 1, t(first, first) - shift, t(first + 1, first));
      for (Int row = first + 2; row <= last; ++row) clear(row, row - 2);
    }
    return true;
  }

  ComplexMatrix t;
  ComplexMatrix u;

 private:
  // Applies to this row and the one above, and to those columns, the rotation that turns (a, b) into (length, 0).
  void rotate(Int row, Complex a, Complex b) {
    note_work(32 * t.rows());
    Eigen::JacobiRotation<Complex> rotation;
    rotation.makeGivens(a, b);
    t.applyOnTheLeft(row - 1, row, rotation.adjoint());
    t.applyOnTheRight(row - 1, row, rotation);
    u.applyOnTheRight(row - 1, row, rotation);
  }

  void clear(Int row, Int column) {
    rotate(row, t(row - 1, column), t(row, column));
    t(row, column) = 0;
  }

  bool splits_before(Int row) {
    const double neighbours = std::abs(t(row - 1, row - 1)) + std::abs(t(row, row));
    if (std::abs(t(row, row - 1)) > kEpsilon * std::max(neighbours, kEpsilon)) return false;
    t(row, row - 1) = 0;
    return true;
  }

  // Wilkinson's: of the eigenvalues of the last 2 x 2 block, the one nearer to its last entry.
  Complex usual_shift(Int last) const {
    const Complex half = (t(last - 1, last - 1) - t(last, last)) / 2.0;
    const Complex corners = t(last - 1, last) * t(last, last - 1);
    const Complex root = std::sqrt(half * half + corners);
    const Complex larger = std::abs(half + root) > std::abs(half - root) ? half + root : half - root;
    return larger == 0.0 ? t(last, last) : t(last, last) - corners / larger;
  }
};

// A column at a time, which also spares the compiler a complex GEMM.
ComplexMatrix product(const ComplexMatrix& a, const ComplexMatrix& b) {
  ComplexMatrix c(a.rows(), b.cols());
  for (Int j = 0; j < b.cols(); ++j) {
    note_work(4 * a.size());
    c.col(j).noalias() = a * b.col(j);
  }
  return c;
}

ComplexMatrix triangular_root(const ComplexMatrix& t) {
  const double noise = kEpsilon * t.norm();
  ComplexMatrix root = ComplexMatrix::Zero(t.rows(), t.cols());
  for (Int j = 0; j < t.cols(); ++j) {
    root(j, j) = std::sqrt(t(j, j));
    for (Int i = j - 1; i >= 0; --i) {
      note_work(8 * (j - i));
      Complex rest = t(i, j);
      for (Int k = i + 1; k < j; ++k) rest -= root(i, k) * root(k, j);
      const Complex divisor = root(i, i) + root(j, j);
      if (divisor != 0.0 || std::abs(rest) > noise) root(i, j) = rest / divisor;  // a singular matrix may have 0 / 0
    }
  }
  return root;
}

Matrix principal_root(const Matrix& x, Int index) {
  if (!x.allFinite()) return Matrix::Constant(x.rows(), x.cols(), std::numeric_limits<double>::quiet_NaN());
  const double scale = x.cwiseAbs().maxCoeff();  // so that no product overflows
  if (scale == 0) return x;
  Schur schur(x / scale);
  require(schur.converge(), "the eigenvalues of matrix {} of the batch do not converge", index);
  const ComplexMatrix root = product(product(schur.u, triangular_root(schur.t)), schur.u.adjoint());
  // Rounding can turn an eigenvalue of 0 into -1e-16, whose root is 1e-8 i.
  constexpr double kImaginaryNoise = 1e-6;
  require(root.allFinite() && root.imag().norm() <= kImaginaryNoise * root.norm(),
          "matrix {} of the batch has no real principal square root", index);
  return root.real() * std::sqrt(scale);
}

Kernel matrix_root(const ops::MatrixRoot& /*primitive*/, const Request& request) {
  return matrix_kernel("plain:matrix_root", request, [](const MatrixList& inputs, Int index) {
    return MatrixList{principal_root(inputs[0], index)};
  });
}

}  // namespace

void add_matrix_root(KernelTable& table) { table.add(matrix_root); }

}  // namespace flatrun::kernels::cpu::plain
