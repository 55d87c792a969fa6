#include "kernels/cpu/plain/gemm.h"

#include <Eigen/Core>
#include <algorithm>
#include <type_traits>

#include "graph/base/interruption.h"
#include "graph/tensor/dtype.h"

namespace flatrun::kernels::cpu::plain {
namespace {

template <class T, int kOrder>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, kOrder>;

template <class T, int kOrderA, int kOrderB>
void multiply(const GemmShape& s, const void* a, const void* b, void* c) {
  using Stride = Eigen::OuterStride<>;
  const Eigen::Map<const Matrix<T, kOrderA>, 0, Stride> left(static_cast<const T*>(a), s.m, s.k, Stride(s.a_stride));
  const Eigen::Map<const Matrix<T, kOrderB>, 0, Stride> right(static_cast<const T*>(b), s.k, s.n, Stride(s.b_stride));
  Eigen::Map<Matrix<T, Eigen::RowMajor>, 0, Stride> result(static_cast<T*>(c), s.m, s.n, Stride(s.c_stride));
  // In blocks, between which a run can be interrupted.
  constexpr Int kSide = 512;
  constexpr Int kBlockWork = Int{1} << 26;
  for (Int i = 0; i < s.m; i += kSide) {
    for (Int j = 0; j < s.n; j += kSide) {
      auto block = result.block(i, j, std::min(kSide, s.m - i), std::min(kSide, s.n - j));
      block.setZero();
      for (Int p = 0, step = kBlockWork / block.size(); p < s.k; p += step) {
        const Int depth = std::min(step, s.k - p);
        note_work(block.size() * depth);
        block.noalias() += left.block(i, p, block.rows(), depth) * right.block(p, j, depth, block.cols());
      }
    }
  }
}

template <class T>
void float_gemm(const GemmShape& s, const void* a, const void* b, void* c) {
  using Eigen::ColMajor;
  using Eigen::RowMajor;
  if (s.transpose_a)
    return (s.transpose_b ? multiply<T, ColMajor, ColMajor> : multiply<T, ColMajor, RowMajor>)(s, a, b, c);
  (s.transpose_b ? multiply<T, RowMajor, ColMajor> : multiply<T, RowMajor, RowMajor>)(s, a, b, c);
}

// Integer products are rare, and Eigen takes seconds to compile for each type.
template <class T>
void integer_gemm(const GemmShape& s, const void* a, const void* b, void* c) {
  const Int b_step = s.transpose_b ? s.b_stride : 1;
  for (Int i = 0; i < s.m; ++i) {
    T* row = static_cast<T*>(c) + i * s.c_stride;
    std::fill_n(row, s.n, 0);
    for (Int p = 0; p < s.k; ++p) {
      note_work(s.n);
      const T factor = static_cast<const T*>(a)[s.transpose_a ? p * s.a_stride + i : i * s.a_stride + p];
      const T* terms = static_cast<const T*>(b) + (s.transpose_b ? p : p * s.b_stride);
      for (Int j = 0; j < s.n; ++j) row[j] += factor * terms[j * b_step];
    }
  }
}

}  // namespace

Gemm gemm_for(DType dtype) {
  return dispatch_number(dtype, []<class T>() -> Gemm {
    if constexpr (std::is_floating_point_v<T>) {
      return float_gemm<T>;
    } else {
      return integer_gemm<T>;
    }
  });
}

}  // namespace flatrun::kernels::cpu::plain
