// The singular values of an upper bidiagonal matrix, by Golub and Kahan's implicitly shifted QR sweeps.
#pragma once

#include <span>

#include "graph/tensor/shape.h"

namespace flatrun::kernels::cpu::simd {

// Turns two vectors a and b into cosine * a + sine * b and cosine * b - sine * a.
struct Rotation {
  double cosine;
  double sine;
};

// For a matrix of norm about 1. The entries are float64 whatever its dtype, so that no square underflows.
class Bidiagonal {
 public:
  // What a sweep did: rotation i applies to the singular vectors first + i and first + i + 1.
  struct Sweep {
    Int first;
    std::span<const Rotation> left;
    std::span<const Rotation> right;
  };

  // All four have one length. The first two are worked on in place, and the others are room for a sweep.
  // `epsilon` is that of the matrix's dtype.
  Bidiagonal(std::span<double> diagonal, std::span<double> upper, std::span<Rotation> left, std::span<Rotation> right,
             double epsilon)
      : d_(diagonal), e_(upper), left_(left), right_(right), last_(std::ssize(diagonal) - 1), epsilon_(epsilon) {}

  // Whether the diagonal holds the singular values, but for their signs and their order.
  bool converged();

  // Call it only after `converged` has said no.
  Sweep sweep();

 private:
  bool splits_after(Int index) const;
  double shift(Int first) const;

  std::span<double> d_;
  std::span<double> e_;
  std::span<Rotation> left_;
  std::span<Rotation> right_;
  Int last_;  // what lies past it has converged
  double epsilon_;
};

}  // namespace flatrun::kernels::cpu::simd
