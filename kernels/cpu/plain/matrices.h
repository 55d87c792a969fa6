// Kernels that apply an Eigen decomposition to each matrix of a batch. They compute in float64 whatever the dtype,
// since each decomposition takes long to compile.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/factorizations.h"
#include "kernels/kernel.h"
#include "ops/primitives/linear_algebra.h"

namespace flatrun::kernels::cpu::plain {

using MatrixList = std::vector<Matrix>;

// From a matrix of each input and their place in the batch, their share of each result.
using MatrixFunction = std::function<MatrixList(const MatrixList& inputs, Int index)>;

template <class T>
using StoredMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

inline Matrix load_matrix(const void* batch, const TensorType& type, Int index) {
  const ops::Matrices x(type.shape);
  return dispatch_float(type.dtype, [&]<class T>() -> Matrix {
    const T* first = static_cast<const T*>(batch) + index * x.rows * x.columns;
    return Eigen::Map<const StoredMatrix<T>>(first, x.rows, x.columns).template cast<double>();
  });
}

inline void store_matrix(const Matrix& x, void* batch, DType dtype, Int index) {
  const auto store = [&]<class T> {
    Eigen::Map<StoredMatrix<T>>(static_cast<T*>(batch) + index * x.size(), x.rows(), x.cols()) = x.cast<T>();
  };
  if (dtype == DType::kInt64) return store.template operator()<Int>();
  dispatch_float(dtype, store);
}

inline Kernel matrix_kernel(std::string name, const Request& request, const MatrixFunction& function) {
  const auto compute = [inputs = request.inputs, outputs = request.outputs, function](const Context& context,
                                                                                      Int index) {
    MatrixList operands;
    for (std::size_t i = 0; i < inputs.size(); ++i) operands.push_back(load_matrix(context.input(i), inputs[i], index));
    const MatrixList results = function(operands, index);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      store_matrix(results[i], context.output(i), outputs[i].dtype, index);
    }
  };
  return {std::move(name), [x = ops::Matrices(request.shape(0)), compute](const Context& context) {
            const Int cost = x.rows * x.columns * std::min(x.rows, x.columns);
            context.threads.for_ranges(element_count(x.batch), cost, [&](Int begin, Int end) {
              for (Int index = begin; index < end; ++index) compute(context, index);
            });
          }};
}

}  // namespace flatrun::kernels::cpu::plain
