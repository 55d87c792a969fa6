// Primitives on the matrices in the last two axes of a float tensor. The other axes are a batch.
#pragma once

#include <cstdint>

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// x [..., m, n] = U diag(s) V^T, with k = min(m, n). Results: s [..., k], descending, and if `vectors`, U [..., m, k]
// and V [..., n, k], which are square if `full`. Their signs are arbitrary. A matrix that is not finite gives all NaN.
struct Svd {
  static constexpr std::string_view kName = "svd";
  bool vectors = true;
  bool full = false;

  Types infer(const Types& inputs) const;
};

// x [..., m, n] = Q R, with k = min(m, n), or m if `full`. Results: Q [..., m, k], whose columns are orthonormal and of
// arbitrary signs, and the upper-triangular R [..., k, n].
struct Qr {
  static constexpr std::string_view kName = "qr";
  bool full = false;

  Types infer(const Types& inputs) const;
};

// Elimination with partial pivoting. Results: L and U in one matrix, without L's diagonal of ones, and for each row of
// L U the int64 row of x that it equals.
struct Lu {
  static constexpr std::string_view kName = "lu";

  static Types infer(const Types& inputs);
};

// The lower-triangular L with x = L L^T, from the lower triangle of x. The run fails unless x is positive definite.
struct Cholesky {
  static constexpr std::string_view kName = "cholesky";

  static TensorType infer(const Types& inputs);
};

// The run fails if elimination meets a pivot of 0.
struct Inverse {
  static constexpr std::string_view kName = "inverse";

  static TensorType infer(const Types& inputs);
};

// Inputs: a [..., n, n] and b [..., n, k]. The x with a x = b, where a is 0 outside the part that is read. A singular
// whole matrix fails the run, and a singular triangle gives values that are not finite.
struct Solve {
  static constexpr std::string_view kName = "solve";
  enum Part : std::uint8_t { kWhole, kLower, kUpper };
  Part part = kWhole;

  static TensorType infer(const Types& inputs);
};

// The principal square root. The run fails if that is not real, and a matrix that is not finite gives all NaN.
struct MatrixRoot {
  static constexpr std::string_view kName = "matrix_root";

  static TensorType infer(const Types& inputs);
};

// Has the shape of the batch.
struct Determinant {
  static constexpr std::string_view kName = "determinant";
  bool log = false;  // ln |det x|, which is finite where the determinant itself would overflow

  static TensorType infer(const Types& inputs);
};

// A shape seen as a batch of matrices. Throws if its rank is below 2.
struct Matrices {
  explicit Matrices(const Shape& shape);

  Shape batch;
  Int rows;
  Int columns;
};

// Throws unless b has the batch and the rows of a.
void require_right_sides(const Shape& a, const Shape& b);

}  // namespace flatrun::ops
