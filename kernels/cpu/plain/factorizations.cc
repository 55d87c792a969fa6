#include "kernels/cpu/plain/factorizations.h"

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>
#include <numeric>
#include <ranges>

#include "graph/base/interruption.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using Eigen::Index;
using Part = Eigen::Ref<Matrix>;
using ConstPart = Eigen::Ref<const Matrix>;

constexpr Index kPanel = 64;
constexpr Index kColumnsAtOnce = 256;

// Calls update(first column, count) for stretches of `target`, each of which meets one panel.
template <class Update>
void by_stretches(const Part& target, const Update& update) {
  for (Index first = 0; first < target.cols(); first += kColumnsAtOnce) {
    const Index count = std::min(kColumnsAtOnce, target.cols() - first);
    note_work(target.rows() * count * kPanel);
    update(first, count);
  }
}

void subtract_product(Part target, const ConstPart& a, const ConstPart& b) {
  by_stretches(target, [&](Index first, Index count) {
    target.middleCols(first, count).noalias() -= a * b.middleCols(first, count);
  });
}

// Solves for as many rows of `b` as the panel has columns, and takes them out of the rows below.
void eliminate_downwards(const ConstPart& panel, Part b, bool unit_diagonal) {
  const Index width = panel.cols();
  if (unit_diagonal) {
    panel.topRows(width).triangularView<Eigen::UnitLower>().solveInPlace(b.topRows(width));
  } else {
    panel.topRows(width).triangularView<Eigen::Lower>().solveInPlace(b.topRows(width));
  }
  subtract_product(b.bottomRows(b.rows() - width), panel.bottomRows(b.rows() - width), b.topRows(width));
}

}  // namespace

Matrix solve_lower(const Matrix& a, Matrix b, bool unit_diagonal) {
  for (Index k = 0, n = a.rows(); k < n; k += kPanel) {
    eliminate_downwards(a.block(k, k, n - k, std::min(kPanel, n - k)), b.bottomRows(n - k), unit_diagonal);
  }
  return b;
}

Matrix solve_upper(const Matrix& a, Matrix b) {
  for (Index end = a.rows(); end > 0; end -= kPanel) {
    const Index width = std::min(kPanel, end);
    const Index k = end - width;
    a.block(k, k, width, width).triangularView<Eigen::Upper>().solveInPlace(b.middleRows(k, width));
    subtract_product(b.topRows(k), a.block(0, k, k, width), b.middleRows(k, width));
  }
  return b;
}

std::optional<Matrix> cholesky_factor(Matrix x) {
  for (Index k = 0, n = x.rows(); k < n; k += kPanel) {
    const Index width = std::min(kPanel, n - k);
    const Index rest = n - k - width;
    const Eigen::LLT<Matrix> corner(x.block(k, k, width, width));
    if (corner.info() != Eigen::Success) return std::nullopt;
    x.block(k, k, width, width) = corner.matrixL();
    const Matrix right = corner.matrixL().solve(x.block(k + width, k, rest, width).transpose());
    x.block(k + width, k, rest, width) = right.transpose();
    x.block(k, k + width, width, rest).setZero();
    Part remainder = x.bottomRightCorner(rest, rest);
    by_stretches(remainder, [&](Index first, Index count) {  // from the diagonal down
      remainder.block(first, first, rest - first, count).noalias() -=
          x.block(k + width + first, k, rest - first, width) * right.middleCols(first, count);
    });
  }
  return x;
}

Lu::Lu(Matrix x) : factors(std::move(x)), sources(factors.rows()) {
  std::iota(sources.begin(), sources.end(), 0);
  const Index n = factors.rows();
  for (Index first = 0; first < n; first += kPanel) {
    const Index end = std::min(first + kPanel, n);
    for (Index k = first; k < end; ++k) {
      note_work(n * kPanel);
      Index below = 0;
      const double largest = factors.col(k).tail(n - k).cwiseAbs().maxCoeff(&below);
      if (below > 0) {
        factors.row(k).swap(factors.row(k + below));
        std::swap(sources[k], sources[k + below]);
        sign = -sign;
      }
      if (largest != 0) factors.col(k).tail(n - k - 1) /= factors(k, k);
      for (Index j = k + 1; j < end; ++j)
        factors.col(j).tail(n - k - 1) -= factors(k, j) * factors.col(k).tail(n - k - 1);
    }
    eliminate_downwards(factors.block(first, first, n - first, end - first),
                        factors.bottomRightCorner(n - first, n - end), /*unit_diagonal=*/true);
  }
}

Matrix Lu::solve(const Matrix& b) const {
  return solve_upper(factors, solve_lower(factors, b(sources, Eigen::placeholders::all), /*unit_diagonal=*/true));
}

Qr::Qr(Matrix x, Index inner) : q(Matrix::Identity(x.rows(), inner)) {
  std::vector<Eigen::HouseholderQR<Matrix>> panels;
  const Index m = x.rows();
  const Index steps = std::min(m, x.cols());
  for (Index k = 0; k < steps; k += kPanel) {
    const Index width = std::min(kPanel, steps - k);
    const auto& panel = panels.emplace_back(Matrix(x.block(k, k, m - k, width)));
    x.block(k, k, m - k, width) = panel.matrixQR();
    Part rest = x.bottomRightCorner(m - k, x.cols() - k - width);
    by_stretches(rest, [&](Index first, Index count) {
      rest.middleCols(first, count).applyOnTheLeft(panel.householderQ().transpose());
    });
  }
  for (const auto& panel : std::views::reverse(panels)) {
    Part rest = q.bottomRightCorner(panel.rows(), inner - (m - panel.rows()));
    by_stretches(rest,
                 [&](Index first, Index count) { rest.middleCols(first, count).applyOnTheLeft(panel.householderQ()); });
  }
  r = x.topRows(inner).triangularView<Eigen::Upper>();
}

}  // namespace flatrun::kernels::cpu::plain
