// The second moments of what a matrix multiplies. With them, H, a change e of one channel's weights changes that output
// by e H e^T in the mean square.
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "graph/tensor/shape.h"
#include "kernels/thread_pool.h"

namespace flatrun::runtime::quantize {

// How to round one range of columns. In the order given, H = U diag(costs) U^T with a unit upper triangular U.
struct Segment {
  Int first = 0;
  Ints order;                // the columns, counted from `first`
  Eigen::MatrixXf feedback;  // U: how much of each column's error the later ones can make up for. Empty if none
  Eigen::ArrayXf costs;      // of a squared error that is not made up for
  Eigen::ArrayXf energies;   // the diagonal of H
};

// Only within segments of the depth, which bounds the memory and the time for large matrices.
class Moments {
 public:
  explicit Moments(Int depth);

  // Rows with an element that is not finite are left out.
  void add(std::span<const float> rows, kernels::ThreadPool& threads);

  // Of both together.
  Moments& operator+=(const Moments& other);

  // The diagonal grows by the fraction `doubt`, which weakens the correlations, so that the result holds for other data
  // too. Without any rows, all columns count alike.
  std::vector<Segment> factorize(float doubt, kernels::ThreadPool& threads) const;

 private:
  Int depth_;
  Int segment_size_;
  Int row_count_ = 0;
  std::vector<Eigen::MatrixXf> sums_;  // for each segment, the lower triangle of the sum of x x^T
};

}  // namespace flatrun::runtime::quantize
