// Jobs that work along an axis. An item is a line, and operands start with the result and the input.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/formulas.h"
#include "kernels/gpu/jobs/team.h"
#include "kernels/gpu/jobs/view.h"
#include "ops/primitives/reduction.h"

namespace flatrun::kernels::gpu::jobs {

// Calls f.operator()<kOp>() for the BinaryOp that a reduction repeats.
template <class F>
FLATRUN_PORTABLE void visit_step(ops::ReduceOp op, const F& f) {
  if (op == ops::ReduceOp::kProduct) return f.template operator()<ops::BinaryOp::kMultiply>();
  if (op == ops::ReduceOp::kMax) return f.template operator()<ops::BinaryOp::kMaximum>();
  if (op == ops::ReduceOp::kMin) return f.template operator()<ops::BinaryOp::kMinimum>();
  f.template operator()<ops::BinaryOp::kAdd>();
}

// The result is [outer, parts, inner], and an item is one part of a line. A second launch joins the parts.
template <class T>
struct Reduce {
  using Total = Accumulator<T>;

  template <class Team>
  FLATRUN_PORTABLE void operator()(const Team& team, const Operands& data, Index item) const {
    const auto [row, column] = lines.inner.divide(item);
    const auto [outer, part] = parts.divide(row);
    const Index first = part * part_length;
    const T* x = data.at<T>(1) + (outer * lines.extent + first) * lines.stride() + column;
    Total total{};
    visit_step(op, [&]<ops::BinaryOp kOp> {
      total = fold(
          team, std::min(part_length, lines.extent - first), neutral<kOp, Total>(),
          [&](Index i) -> Total { return x[i * lines.stride()]; }, [](Total a, Total b) { return apply<kOp>(a, b); });
    });
    if (op == ops::ReduceOp::kMean) total /= static_cast<Total>(mean_of);
    share_out(team, 1, [&](Index) { data.at<T>(0)[item] = static_cast<T>(total); });
  }

  ops::ReduceOp op;
  Lines lines;
  Divisor parts;
  Index part_length;
  Index mean_of;  // what a mean divides by
};

template <class T>
struct ArgExtreme {
  struct Candidate {
    T value;
    Index position;
  };

  template <class Team>
  FLATRUN_PORTABLE void operator()(const Team& team, const Operands& data, Index item) const {
    const T* x = data.at<T>(1) + lines.start(item);
    // Every lane starts from position 0, so a NaN there is never beaten, and one elsewhere never wins.
    const Candidate best = fold(
        team, lines.extent, Candidate{x[0], 0}, [&](Index i) { return Candidate{x[i * lines.stride()], i}; },
        [&](Candidate a, Candidate b) {
          if (a.value == b.value) return (b.position > a.position) == search.last_of_ties ? b : a;
          return (search.largest ? b.value > a.value : b.value < a.value) ? b : a;
        });
    share_out(team, 1, [&](Index) { data.at<Int>(0)[item] = best.position; });
  }

  ops::ArgExtreme search;
  Lines lines;
};

// Each lane takes one stretch of the line: first for its total, then again from the totals of those before it.
template <class T>
struct Scan {
  using Total = Accumulator<T>;

  template <class Team>
  FLATRUN_PORTABLE void operator()(const Team& team, const Operands& data, Index item) const {
    const Index start = lines.start(item) + (scan.reverse ? (lines.extent - 1) * lines.stride() : 0);
    const Index stride = scan.reverse ? -lines.stride() : lines.stride();
    const Index stretch = (lines.extent + team.size - 1) / team.size;
    const Total nothing = scan.op == ops::ReduceOp::kSum ? 0 : 1;
    const auto sweep = [&](int lane, Total total, bool writes) {
      for (Index i = lane * stretch; i < std::min((lane + 1) * stretch, lines.extent); ++i) {
        const Total before = total;
        total = join(total, data.at<T>(1)[start + i * stride]);
        if (writes) data.at<T>(0)[start + i * stride] = static_cast<T>(scan.exclusive ? before : total);
      }
      return total;
    };
    auto* totals = shared<Total>(team);
    if (team.size > 1) team.each([&](int lane) { totals[lane] = sweep(lane, nothing, false); });
    team.each([&](int lane) {
      Total total = nothing;
      for (int earlier = 0; earlier < lane; ++earlier) total = join(total, totals[earlier]);
      sweep(lane, total, true);
    });
  }

  FLATRUN_PORTABLE Total join(Total a, Total b) const {
    return scan.op == ops::ReduceOp::kSum ? apply<ops::BinaryOp::kAdd>(a, b) : apply<ops::BinaryOp::kMultiply>(a, b);
  }

  ops::Scan scan;
  Lines lines;
};

// In double, so that the error does not grow with the length.
template <class Team, class Term>
FLATRUN_PORTABLE double sum(const Team& team, Index count, const Term& term) {
  return fold(team, count, 0.0, term, [](double a, double b) { return a + b; });
}

template <class T>
struct Softmax {
  template <class Team>
  FLATRUN_PORTABLE void operator()(const Team& team, const Operands& data, Index item) const {
    const Index start = lines.start(item);
    const auto x = [&](Index i) { return data.at<T>(1)[start + i * lines.stride()]; };
    const T peak =
        fold(team, lines.extent, -std::numeric_limits<T>::infinity(), x, [](T a, T b) { return a < b ? b : a; });
    const auto total = static_cast<T>(sum(team, lines.extent, [&](Index i) { return std::exp(x(i) - peak); }));
    const T finish = log ? std::log(total) : 1 / total;
    share_out(team, lines.extent, [&](Index i) {
      data.at<T>(0)[start + i * lines.stride()] = log ? x(i) - peak - finish : std::exp(x(i) - peak) * finish;
    });
  }

  Lines lines;
  bool log;
};

// Further operands: the scale, the shift.
template <class T>
struct LayerNorm {
  template <class Team>
  FLATRUN_PORTABLE void operator()(const Team& team, const Operands& data, Index item) const {
    const T* x = data.at<T>(1) + item * length;
    const double mean = sum(team, length, [&](Index i) { return x[i]; }) / length;
    // The distance from a huge mean can overflow, so then everything is halved.
    const T unit = std::abs(mean) > 1e30 ? T{0.5} : T{1};
    // The mean is held in two parts, so that a large common offset costs no digits.
    const auto coarse = static_cast<T>(mean * unit);
    const auto fine = static_cast<T>(mean * unit - coarse);
    const auto deviation = [&](Index i) { return x[i] * unit - coarse - fine; };
    const auto square = [&](Index i) -> double {
      const T term = deviation(i);
      return norm.squares_in_double ? static_cast<double>(term) * term : term * term;
    };
    const auto factor = static_cast<T>(1 / std::sqrt(sum(team, length, square) / length + norm.epsilon * unit * unit));
    share_out(team, length, [&](Index i) {
      data.at<T>(0)[item * length + i] = deviation(i) * factor * data.at<T>(2)[i] + data.at<T>(3)[i];
    });
  }

  Index length;
  ops::LayerNorm norm;
};

}  // namespace flatrun::kernels::gpu::jobs
