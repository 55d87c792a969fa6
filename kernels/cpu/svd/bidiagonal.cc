#include "kernels/cpu/svd/bidiagonal.h"

#include <cmath>

namespace flatrun::kernels::cpu::simd {
namespace {

// In units of epsilon.
constexpr double kRelativeTolerance = 0x1p-2;
constexpr double kAbsoluteTolerance = 0x1p-9;

// The rotation that turns (a, b) into (length, 0).
struct Givens {
  Givens(double a, double b) : length(std::sqrt(a * a + b * b)) {
    if (length < 1e-150) return;  // the squares have lost their precision
    cosine = a / length;
    sine = b / length;
  }

  void apply(double& a, double& b) const {
    const double first = cosine * a + sine * b;
    b = cosine * b - sine * a;
    a = first;
  }

  // The same where a is 0. Returns what it becomes.
  double spill(double& b) const {
    double a = 0;
    apply(a, b);
    return a;
  }

  Rotation rotation() const { return {cosine, sine}; }

  double length;
  double cosine = 1;
  double sine = 0;
};

}  // namespace

bool Bidiagonal::splits_after(Int index) const {
  return std::abs(e_[index]) <=
         epsilon_ * (kAbsoluteTolerance + kRelativeTolerance * (std::abs(d_[index]) + std::abs(d_[index + 1])));
}

bool Bidiagonal::converged() {
  while (last_ > 0 && splits_after(last_ - 1)) --last_;
  return last_ <= 0;
}

// Wilkinson's: of the eigenvalues of the last 2 x 2 block of B^T B, the one nearer to its last entry.
double Bidiagonal::shift(Int first) const {
  const double above = last_ - 1 > first ? e_[last_ - 2] : 0;
  const double top = d_[last_ - 1] * d_[last_ - 1] + above * above;
  const double bottom = d_[last_] * d_[last_] + e_[last_ - 1] * e_[last_ - 1];
  const double corner = d_[last_ - 1] * e_[last_ - 1];
  const double half = (top - bottom) / 2;
  return bottom - corner * corner / (half + std::copysign(std::sqrt(half * half + corner * corner), half));
}

Bidiagonal::Sweep Bidiagonal::sweep() {
  Int first = last_ - 1;
  while (first > 0 && !splits_after(first - 1)) --first;
  if (first > 0) e_[first - 1] = 0;

  // A shift cannot pass a zero on the diagonal. A sweep without one splits the matrix there.
  bool singular = false;
  for (double& entry : d_.subspan(first, last_ - first + 1)) {
    if (std::abs(entry) > epsilon_ * kAbsoluteTolerance) continue;
    entry = 0;
    singular = true;
  }
  Givens right =
      singular ? Givens(d_[first], e_[first]) : Givens(d_[first] * d_[first] - shift(first), d_[first] * e_[first]);

  // Each rotation spills an entry outside the two diagonals, which the next one clears.
  for (Int i = first; i < last_; ++i) {
    right_[i] = right.rotation();
    right.apply(d_[i], e_[i]);
    const Givens left(d_[i], right.spill(d_[i + 1]));
    left_[i] = left.rotation();
    d_[i] = left.length;
    left.apply(e_[i], d_[i + 1]);
    if (i + 1 == last_) break;
    right = Givens(e_[i], left.spill(e_[i + 1]));
    e_[i] = right.length;
  }
  return {first, left_.subspan(first, last_ - first), right_.subspan(first, last_ - first)};
}

}  // namespace flatrun::kernels::cpu::simd
