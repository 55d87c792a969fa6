// The orthogonal factorisations. The SVD is Hestenes' one-sided Jacobi method: slow, but short and accurate.
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/cpu/plain/kernels.h"
#include "kernels/cpu/plain/matrices.h"

namespace flatrun::kernels::cpu::plain {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

void rotate_columns(Matrix& x, Int p, Int q, double cosine, double sine) {
  for (Int i = 0; i < x.rows(); ++i) {
    const double a = x(i, p);
    x(i, p) = cosine * a - sine * x(i, q);
    x(i, q) = sine * a + cosine * x(i, q);
  }
}

// Rotates pairs of x's columns, and the same pairs of v's, until x's are orthogonal. False if they never are.
bool orthogonalize(Matrix& x, Matrix& v) {
  constexpr int kMostSweeps = 100;  // ten are usual
  const double tolerance = kEpsilon * std::sqrt(static_cast<double>(x.rows()));
  const double negligible = std::pow(kEpsilon, 4) * x.squaredNorm();
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    bool rotated = false;
    for (Int p = 0; p < x.cols(); ++p) {
      for (Int q = p + 1; q < x.cols(); ++q) {
        note_work(8 * x.rows());
        const double a = x.col(p).squaredNorm();
        const double b = x.col(q).squaredNorm();
        const double dot = x.col(p).dot(x.col(q));
        if (std::min(a, b) <= negligible || std::abs(dot) <= tolerance * std::sqrt(a * b)) continue;
        const double zeta = (b - a) / (2 * dot);
        const double tangent = std::copysign(1 / (std::abs(zeta) + std::hypot(1, zeta)), zeta);
        const double cosine = 1 / std::hypot(1, tangent);
        rotate_columns(x, p, q, cosine, cosine * tangent);
        rotate_columns(v, p, q, cosine, cosine * tangent);
        rotated = true;
      }
    }
    if (!rotated) return true;
  }
  return false;
}

// The values, then the left and right vectors, of a matrix with no more columns than rows.
MatrixList decompose_tall(const ops::Svd& svd, const Matrix& x) {
  const Int n = x.cols();
  const Int left_count = svd.vectors && svd.full ? x.rows() : n;
  const double scale = std::max(x.lpNorm<Eigen::Infinity>(), std::numeric_limits<double>::min());
  Matrix columns = x / scale;
  Matrix v = Matrix::Identity(svd.vectors ? n : 0, n);
  if (!x.allFinite() || !orthogonalize(columns, v)) {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    return {Matrix::Constant(n, 1, kNan), Matrix::Constant(x.rows(), left_count, kNan), Matrix::Constant(n, n, kNan)};
  }
  const Eigen::VectorXd lengths = columns.colwise().norm();
  Ints order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Int column) { return lengths[column]; });

  // This normalises the columns, and supplies directions for those of length 0.
  Qr left(columns(Eigen::placeholders::all, order), left_count);
  for (Int i = 0; i < n; ++i) left.q.col(i) *= std::copysign(1, left.r(i, i));
  return {lengths(order) * scale, left.q, v(Eigen::placeholders::all, order)};
}

Kernel svd(const ops::Svd& primitive, const Request& request) {
  return matrix_kernel("plain:svd", request, [=](const MatrixList& inputs, Int /*index*/) {
    const Matrix& x = inputs[0];
    if (x.rows() >= x.cols()) return decompose_tall(primitive, x);
    MatrixList results = decompose_tall(primitive, x.transpose());
    results[1].swap(results[2]);
    return results;
  });
}

Kernel qr(const ops::Qr& /*primitive*/, const Request& request) {
  const Int inner = request.result().shape.back();
  return matrix_kernel("plain:qr", request, [inner](const MatrixList& inputs, Int /*index*/) {
    const Qr factors(inputs[0], inner);
    return MatrixList{factors.q, factors.r};
  });
}

}  // namespace

void add_svd(KernelTable& table) {
  table.add(svd);
  table.add(qr);
}

}  // namespace flatrun::kernels::cpu::plain
