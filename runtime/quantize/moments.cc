#include "runtime/quantize/moments.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "runtime/quantize/rewriter.h"

namespace flatrun::runtime::quantize {
namespace {

constexpr Int kLongestSegment = 1024;
constexpr Int kAlignment = 2 * kBlockSize;  // so that no two segments share a byte of zero points
constexpr Int kStrip = 96;                  // columns that one task sums

// A column for each row. A few tokens of a transformer are thousands of times larger than the rest. Scaled down, they
// do not take all the precision for themselves.
Eigen::MatrixXf with_bounded_norms(const Eigen::Map<const Eigen::MatrixXf>& rows) {
  const Eigen::ArrayXf norms = rows.colwise().norm();
  std::vector<float> finite;
  std::ranges::copy_if(norms, std::back_inserter(finite), [](float norm) { return norm > 0 && norm < 1e15F; });
  Eigen::MatrixXf bounded(rows.rows(), std::ssize(finite));
  if (finite.empty()) return bounded;
  std::ranges::nth_element(finite, finite.begin() + std::ssize(finite) / 2);
  const float bound = 4 * finite[finite.size() / 2];
  for (Int row = 0, kept = 0; row < rows.cols(); ++row) {
    if (norms[row] > 0 && norms[row] < 1e15F) bounded.col(kept++) = rows.col(row) * std::min(1.0F, bound / norms[row]);
  }
  return bounded;
}

// The columns that matter most go first, while many are left to make up for their errors.
Segment factorize_segment(const Eigen::MatrixXf& sums, float unit, float doubt) {
  constexpr float kFloor = 0.1F;  // for a column that these rows happen not to use
  const Int size = sums.rows();
  Segment segment{.order = axis_range(0, size)};
  std::ranges::stable_sort(segment.order, std::greater(), [&](Int column) { return sums(column, column); });
  // Reversing the order turns Cholesky's lower triangle into the upper one.
  Eigen::MatrixXf reversed(size, size);
  for (Int j = 0; j < size; ++j) {
    for (Int i = 0; i < size; ++i) {
      const auto [column, row] = std::minmax(segment.order[size - 1 - i], segment.order[size - 1 - j]);
      reversed(i, j) = sums(row, column) / unit;
    }
  }
  reversed.diagonal().array() += doubt * (reversed.diagonal().array() + kFloor);
  segment.costs = segment.energies = reversed.diagonal().reverse();
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXf>> cholesky(reversed);
  if (cholesky.info() != Eigen::Success) return segment;
  segment.feedback = Eigen::MatrixXf(cholesky.matrixL()).reverse();
  const Eigen::ArrayXf pivots = segment.feedback.diagonal();
  segment.feedback.array().rowwise() /= pivots.transpose();
  segment.costs = pivots.square();
  return segment;
}

}  // namespace

Moments::Moments(Int depth)
    : depth_(depth), segment_size_(ceil_divide(depth, ceil_divide(depth, kLongestSegment) * kAlignment) * kAlignment) {}

void Moments::add(std::span<const float> rows, kernels::ThreadPool& threads) {
  constexpr Int kRowsAtOnce = 1024;  // between interruptions
  const Eigen::MatrixXf x = with_bounded_norms({rows.data(), depth_, std::ssize(rows) / depth_});
  if (x.cols() == 0) return;
  row_count_ += x.cols();
  for (Int first = 0; first < depth_; first += segment_size_) {
    const Int size = std::min(segment_size_, depth_ - first);
    if (std::ssize(sums_) <= first / segment_size_) sums_.emplace_back(Eigen::MatrixXf::Zero(size, size));
    Eigen::MatrixXf& sums = sums_[first / segment_size_];
    for (Int row = 0; row < x.cols(); row += kRowsAtOnce) {
      const auto part = x.block(first, row, size, std::min(kRowsAtOnce, x.cols() - row));
      threads.run(ceil_divide(size, kStrip), [&](Int strip) {
        const Int start = strip * kStrip;
        const Int width = std::min(kStrip, size - start);
        sums.block(start, start, size - start, width).noalias() +=
            part.bottomRows(size - start) * part.middleRows(start, width).transpose();
      });
    }
  }
}

Moments& Moments::operator+=(const Moments& other) {
  row_count_ += other.row_count_;
  if (sums_.empty()) {
    sums_ = other.sums_;
  } else {
    for (std::size_t i = 0; i < other.sums_.size(); ++i) sums_[i] += other.sums_[i];
  }
  return *this;
}

std::vector<Segment> Moments::factorize(float doubt, kernels::ThreadPool& threads) const {
  // With fewer rows than columns, most correlations are chance.
  const float scarcity =
      static_cast<float>(std::min(segment_size_, depth_)) / static_cast<float>(std::max<Int>(row_count_, 1));
  doubt = std::max(doubt, scarcity * scarcity / 4);
  float unit = 0;
  for (const Eigen::MatrixXf& sums : sums_) unit += sums.trace() / static_cast<float>(depth_);
  std::vector<Segment> segments(ceil_divide(depth_, segment_size_));
  threads.run(std::ssize(segments), [&](Int index) {
    const Int size = std::min(segment_size_, depth_ - index * segment_size_);
    const Eigen::ArrayXf ones = Eigen::ArrayXf::Ones(size);
    segments[index] = std::isnormal(unit) ? factorize_segment(sums_[index], unit, doubt)
                                          : Segment{.order = axis_range(0, size), .costs = ones, .energies = ones};
    segments[index].first = index * segment_size_;
  });
  return segments;
}

}  // namespace flatrun::runtime::quantize
