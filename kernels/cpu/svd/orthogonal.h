// Orthogonal transformations of the rows of a float32 or float64 matrix, which is what a decomposition spends its time
// in.
#pragma once

#include <span>

#include "graph/tensor/shape.h"
#include "kernels/cpu/svd/bidiagonal.h"

namespace flatrun::kernels::cpu::simd {

// Rows that are padded with zeros to whole vectors of every instruction set.
template <class T>
struct Rows {
  static constexpr Int kPadding = 64 / sizeof(T);

  T* operator[](Int row) const { return data + row * stride; }

  // Without the first rows, and without those of the first columns that make up whole vectors.
  Rows from(Int row, Int column = 0) const {
    const Int skipped = column / kPadding * kPadding;
    return {data + row * stride + skipped, count - row, length - skipped, stride};
  }

  T* data;
  Int count;
  Int length;  // with the padding
  Int stride;
};

// rows = rows * (I - tau v v^T), where v is as long as a row.
template <class T>
void reflect_rows(const Rows<T>& rows, const T* v, T tau);

// rows = (I - tau v v^T) * rows, where v has an element for each row. `sums` is room for one row.
template <class T>
void reflect_columns(const Rows<T>& rows, const T* v, T tau, T* sums);

// Applies rotation i to rows i and i + 1, in order.
template <class T>
void rotate_rows(const Rows<T>& rows, std::span<const Rotation> rotations);

}  // namespace flatrun::kernels::cpu::simd
