// Work for a vendor's library, in that library's terms. All the translating is done before this point, in code that
// the test device exercises.
#pragma once

#include <cstdint>

#include "graph/tensor/shape.h"

namespace flatrun::kernels::gpu {

// d = relu(alpha * op(a) * op(b) + c + bias), on dense column-major matrices. Operands: d, a, b, bias, c.
struct Gemm {
  struct Matrix {
    Int rows = 0;  // as stored
    Int columns = 0;
    Int batch_stride = 0;
    bool transposed = false;
  };

  Matrix a;
  Matrix b;
  Matrix d;  // and c
  Int batch = 1;
  DType dtype = DType::kFloat32;          // of d, c, the bias and the sums
  DType operand_dtype = DType::kFloat32;  // of a and b: the same, or float16
  bool tf32 = false;
  double alpha = 1;
  bool bias = false;  // one for each row of d
  bool c = false;
  bool relu = false;
};

// A window with the same padding on both sides of two or three spatial axes. Shapes are listed as [batch, channels,
// spatial...], and lie in memory channels-last.
struct Sliding {
  DType dtype = DType::kFloat32;
  Shape image;
  Shape result;
  Ints size;
  Ints strides;
  Ints padding;
};

// Cross-correlation, with sums in float32 or wider. Operands: the result, the image, the filters.
struct Convolution {
  Sliding window;
  Shape filters;  // listed and laid out like an image
  Ints dilations;
  Int groups = 1;
  bool tf32 = false;
};

// Means only: cuDNN does not say what the maximum of only NaN or -inf is. Operands: the result, the image.
struct Pooling {
  enum class Mode : std::uint8_t { kMean, kPaddedMean };

  Sliding window;
  Mode mode = Mode::kMean;
};

}  // namespace flatrun::kernels::gpu
