#pragma once

#include "kernels/formulas.h"
#include "kernels/gpu/jobs/view.h"

namespace flatrun::kernels::gpu::jobs {

// One thread for each element of a product: for integers, and whatever else the library declines.
// Operands: the result, a, b.
template <class T>
struct Product {
  struct Factor {
    View start;  // of the line that an element of the result reads
    Index step;
  };

  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    const T* row = data.at<T>(1) + a.start(item);
    const T* column = data.at<T>(2) + b.start(item);
    T total = 0;
    for (Index k = 0; k < depth; ++k) {
      total = apply<ops::BinaryOp::kAdd>(total, apply<ops::BinaryOp::kMultiply>(row[k * a.step], column[k * b.step]));
    }
    data.at<T>(0)[item] = apply<ops::BinaryOp::kMultiply>(total, scale);
  }

  Factor a;
  Factor b;
  Index depth;
  T scale;
};

}  // namespace flatrun::kernels::gpu::jobs
