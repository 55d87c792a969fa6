// The orthogonal factorisations. They share a file because the SVD instantiates all that QR needs.
#include <Eigen/QR>
#include <Eigen/SVD>
#include <limits>

#include "kernels/cpu/plain/kernels.h"
#include "kernels/cpu/plain/matrices.h"

// Choosing the vectors at run time is deprecated, but choosing them at compile time triples this file's build time.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace flatrun::kernels::cpu::plain {
namespace {

MatrixList decompose(const ops::Svd& svd, const Matrix& x) {
  // Eigen takes no empty matrix, and only full vectors are left to compute for one.
  if (x.size() == 0) {
    return {Matrix(), Matrix::Identity(x.rows(), x.rows()), Matrix::Identity(x.cols(), x.cols())};
  }
  const int vectors = svd.full ? Eigen::ComputeFullU | Eigen::ComputeFullV : Eigen::ComputeThinU | Eigen::ComputeThinV;
  const bool finite = x.allFinite();
  const Eigen::BDCSVD<Matrix> factors(finite ? x : Matrix::Zero(x.rows(), x.cols()), svd.vectors ? vectors : 0);
  MatrixList results{factors.singularValues()};
  if (svd.vectors) results.insert(results.end(), {factors.matrixU(), factors.matrixV()});
  if (!finite || factors.info() != Eigen::Success) {
    for (Matrix& result : results) result.fill(std::numeric_limits<double>::quiet_NaN());
  }
  return results;
}

Kernel svd(const ops::Svd& primitive, const Request& request) {
  return matrix_kernel("plain:svd", request,
                       [=](const MatrixList& inputs, Int /*index*/) { return decompose(primitive, inputs[0]); });
}

Kernel qr(const ops::Qr& /*primitive*/, const Request& request) {
  const Int inner = request.result().shape.back();
  return matrix_kernel("plain:qr", request, [inner](const MatrixList& inputs, Int /*index*/) {
    const Eigen::HouseholderQR<Matrix> factors(inputs[0]);
    Matrix q = Matrix::Identity(factors.rows(), inner);
    factors.householderQ().applyThisOnTheLeft(q);
    return MatrixList{q, factors.matrixQR().topRows(inner).triangularView<Eigen::Upper>()};
  });
}

}  // namespace

void add_svd(KernelTable& table) {
  table.add(svd);
  table.add(qr);
}

}  // namespace flatrun::kernels::cpu::plain
