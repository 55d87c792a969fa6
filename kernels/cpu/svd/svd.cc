// Householder reflections make the matrix bidiagonal, and QR sweeps then make it diagonal.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <memory_resource>
#include <numeric>
#include <utility>

#include "graph/base/memory.h"
#include "graph/tensor/dtype.h"
#include "kernels/cpu/simd/kernels.h"
#include "kernels/cpu/svd/bidiagonal.h"
#include "kernels/cpu/svd/orthogonal.h"
#include "ops/primitives/linear_algebra.h"

namespace flatrun::kernels::cpu::simd {
namespace {

// A wide matrix is decomposed as its transpose, so the work is on m x n with m >= n.
struct Problem {
  Problem(const ops::Svd& svd, const ops::Matrices& x)
      : wide(x.rows < x.columns),
        m(std::max(x.rows, x.columns)),
        n(std::min(x.rows, x.columns)),
        left_count(svd.vectors ? (svd.full ? m : n) : 0),
        right_count(svd.vectors ? n : 0) {}

  bool wide;
  Int m, n;
  Int left_count, right_count;  // of singular vectors
};

// The reflection I - tau v v^T that turns some x into (head, 0, ...).
struct Reflection {
  double head;
  double tau;
};

// Overwrites x with v.
template <class T>
Reflection make_reflection(std::span<T> x) {
  constexpr double kNegligibleSquare = 1e-50;  // rounding noise would otherwise decay into slow subnormal numbers
  const double first = std::exchange(x[0], 1);
  double squares = 0;
  for (const double element : x.subspan(1)) squares += element * element;
  if (squares < kNegligibleSquare) return {first, 0};
  const double head = -std::copysign(std::sqrt(first * first + squares), first);
  const double scale = 1 / (first - head);
  for (T& element : x.subspan(1)) element = static_cast<T>(element * scale);
  return {head, (head - first) / head};
}

// Of one matrix. Columns and singular vectors are held as rows.
template <class T>
class Decomposition {
 public:
  // Enough for the members below.
  static std::size_t scratch_bytes(const Problem& p) {
    const Int elements = checked_add(checked_multiply(p.n + p.left_count + 1, stride_for(p.m)),
                                     (p.n + p.right_count) * stride_for(p.n) + 20 * p.n);
    return round_up(checked_multiply(elements, sizeof(T)), kAlignment) + 16 * kAlignment;
  }

  Decomposition(const Problem& problem, std::byte* scratch) : p_(problem), memory_(scratch, scratch_bytes(problem)) {}

  // False if x is not finite, or does not converge.
  bool compute(std::span<const T> x) {
    if (!std::ranges::all_of(x, [](T element) { return std::isfinite(element); })) return false;
    load(x);
    bidiagonalize();
    accumulate(left_, columns_, left_taus_, 0);
    accumulate(right_, right_reflections_, right_taus_, 1);
    return diagonalize();
  }

  void store(T* values, T* left, T* right) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, std::greater(), [&](Int index) { return std::abs(diagonal_[index]); });
    for (Int i = 0; i < p_.n; ++i) values[i] = static_cast<T>(std::abs(diagonal_[order_[i]]) * scale_);
    for (Int i = 0; i < right_.count; ++i) {
      if (diagonal_[i] < 0) std::transform(right_[i], right_[i] + p_.n, right_[i], std::negate());
    }
    store_as_columns(left_, p_.m, left);
    store_as_columns(right_, p_.n, right);
  }

 private:
  static Int padded(Int length) { return ceil_divide(length, Rows<T>::kPadding) * Rows<T>::kPadding; }

  // An odd number of cache lines, so that a column does not fall into a few cache sets.
  static Int stride_for(Int length) { return padded(length) | Rows<T>::kPadding; }

  template <class Element>
  std::span<Element> zeros(Int count) {
    const std::span room(static_cast<Element*>(memory_.allocate(count * sizeof(Element), kAlignment)), count);
    std::ranges::fill(room, Element{});
    return room;
  }

  Rows<T> zero_rows(Int count, Int length) {
    return {zeros<T>(count * stride_for(length)).data(), count, padded(length), stride_for(length)};
  }

  // Scales by a power of two, which is exact, so that the largest element is about 1.
  void load(std::span<const T> x) {
    double largest = std::numeric_limits<double>::min();
    for (const double element : x) largest = std::max(largest, std::abs(element));
    scale_ = std::ldexp(1.0, std::ilogb(largest));
    const double inverse = 1 / scale_;
    for (Int column = 0; column < p_.n; ++column) {
      note_work(8 * p_.m);
      const T* from = x.data() + (p_.wide ? column * p_.m : column);
      const Int step = p_.wide ? 1 : p_.n;
      for (Int i = 0; i < p_.m; ++i) columns_[column][i] = static_cast<T>(from[i * step] * inverse);
    }
  }

  // Column k gives way to the v of its reflection, which has zeros before element k.
  void bidiagonalize() {
    for (Int k = 0; k < p_.n; ++k) {
      std::fill_n(columns_[k], k, 0);
      const Reflection left = make_reflection(std::span(columns_[k] + k, p_.m - k));
      diagonal_[k] = left.head;
      left_taus_[k] = static_cast<T>(left.tau);
      if (k + 1 == p_.n) break;
      const Rows<T> rest = columns_.from(k + 1, k);
      reflect_rows(rest, columns_.from(k, k).data, left_taus_[k]);

      const std::span row(right_reflections_[k] + k + 1, rest.count);
      for (Int i = 0; i < rest.count; ++i) row[i] = columns_[k + 1 + i][k];
      const Reflection right = make_reflection(row);
      upper_[k] = right.head;
      right_taus_[k] = static_cast<T>(right.tau);
      reflect_columns(rest, row.data(), right_taus_[k], sums_.data());
    }
  }

  // Multiplies the reflections out. Number k leaves the first k + offset coordinates alone.
  void accumulate(const Rows<T>& vectors, const Rows<T>& reflections, std::span<const T> taus, Int offset) const {
    if (vectors.count == 0) return;
    for (Int i = 0; i < vectors.count; ++i) vectors[i][i] = 1;
    for (Int k = p_.n - 1 - offset; k >= 0; --k) {
      reflect_rows(vectors.from(k + offset, k + offset), reflections.from(k, k + offset).data, taus[k]);
    }
  }

  bool diagonalize() {
    constexpr Int kMostSweepsPerValue = 30;  // two are usual
    Bidiagonal matrix(diagonal_, upper_, zeros<Rotation>(p_.n), zeros<Rotation>(p_.n),
                      std::numeric_limits<T>::epsilon());
    for (Int sweeps = 0; !matrix.converged(); ++sweeps) {
      if (sweeps == kMostSweepsPerValue * p_.n) return false;
      note_work(32 * p_.n);
      const Bidiagonal::Sweep sweep = matrix.sweep();
      if (right_.count == 0) continue;
      rotate_rows(left_.from(sweep.first), sweep.left);
      rotate_rows(right_.from(sweep.first), sweep.right);
    }
    return true;
  }

  void store_as_columns(const Rows<T>& vectors, Int length, T* matrix) const {
    for (Int column = 0; column < vectors.count; ++column) {
      note_work(8 * length);
      const T* vector = vectors[column < p_.n ? order_[column] : column];
      for (Int i = 0; i < length; ++i) matrix[i * vectors.count + column] = vector[i];
    }
  }

  Problem p_;
  std::pmr::monotonic_buffer_resource memory_;
  double scale_ = 1;
  Rows<T> columns_ = zero_rows(p_.n, p_.m);
  Rows<T> right_reflections_ = zero_rows(p_.n, p_.n);
  Rows<T> left_ = zero_rows(p_.left_count, p_.m);
  Rows<T> right_ = zero_rows(p_.right_count, p_.n);
  std::span<T> sums_ = zeros<T>(padded(p_.m));
  std::span<T> left_taus_ = zeros<T>(p_.n);
  std::span<T> right_taus_ = zeros<T>(p_.n);
  std::span<double> diagonal_ = zeros<double>(p_.n);
  std::span<double> upper_ = zeros<double>(p_.n);
  std::span<Int> order_ = zeros<Int>(p_.n);
};

template <class T>
void decompose(const Problem& p, const Context& context, Int index, std::byte* scratch) {
  const auto result = [&](std::size_t output, Int size) {
    return size == 0 ? std::span<T>() : std::span(context.output<T>(output) + index * size, size);
  };
  const std::span values = result(0, p.n);
  const std::span left = result(p.wide ? 2 : 1, p.m * p.left_count);
  const std::span right = result(p.wide ? 1 : 2, p.n * p.right_count);
  Decomposition<T> decomposition(p, scratch);
  if (decomposition.compute(std::span(context.input<T>(0) + index * p.m * p.n, p.m * p.n))) {
    return decomposition.store(values.data(), left.data(), right.data());
  }
  for (const std::span part : {values, left, right}) std::ranges::fill(part, std::numeric_limits<T>::quiet_NaN());
}

std::optional<Kernel> svd(const ops::Svd& primitive, const Request& request) {
  const ops::Matrices x(request.shape(0));
  const Problem problem(primitive, x);
  if (problem.n == 0) return std::nullopt;
  const Int count = element_count(x.batch);
  const std::size_t bytes =
      dispatch_float(request.dtype(), [&]<class T> { return Decomposition<T>::scratch_bytes(problem); });
  const auto work = dispatch_float(request.dtype(), []<class T> { return &decompose<T>; });
  const auto run = [=](const Context& context) {
    context.threads.for_parts(count, problem.m * problem.n * (problem.n + 64), [&](Int begin, Int end, Int part) {
      for (Int index = begin; index < end; ++index) work(problem, context, index, context.scratch + part * bytes);
    });
  };
  return Kernel{kernel_name("svd"), run, bytes * std::min<Int>(count, request.threads)};
}

}  // namespace

void add_svd(KernelTable& table) { table.add(svd); }

}  // namespace flatrun::kernels::cpu::simd
