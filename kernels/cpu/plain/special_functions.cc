// Everything is computed in float64, since these functions cancel or overflow on the way in float32.
#include "ops/primitives/special_functions.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"
#include "graph/tensor/loop_nest.h"
#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {
namespace {

namespace eigen = Eigen::numext;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// For a series that can take far longer than the kernel tells the thread pool.
constexpr Int kWorkPerSeries = 2000;

// Each takes three operands and ignores those that it has no use for. NaN is in every domain, and passes through.
using Function = double (*)(double, double, double);

bool is_pole(double x) { return x <= 0 && x == std::floor(x); }

// Unlike std::lgamma, Eigen's writes no global.
double log_gamma(double x, double /*unused*/, double /*unused*/) { return eigen::lgamma(x); }

double digamma(double x, double /*unused*/ = 0, double /*unused*/ = 0) {
  return is_pole(x) ? kInfinity : eigen::digamma(x);
}

double zeta(double x, double q, double /*unused*/ = 0) {
  require(!(x <= 1) && !(q <= 0), "zeta needs x > 1 and q > 0, found x = {} and q = {}", x, q);
  return q == kInfinity ? 0 : eigen::zeta(x, q);
}

// The sum of (q / (q + k))^s over k >= 0: term by term, and by Euler and Maclaurin's formula once that is accurate.
double scaled_zeta(double s, double q) {
  note_work(kWorkPerSeries);
  double sum = 0;
  for (double k = 0;; ++k) {
    const double term = std::exp(-s * std::log1p(k / q));
    if (!(term > 1e-17 * sum)) return sum + term;
    const double w = q + k;
    if (w >= 2 * s + 20) {
      double tail = w / (s - 1) + 0.5;
      double rising = s / w;
      // The Bernoulli numbers B(2j), over (2j)!.
      for (double order = s;
           const double weight : {1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600, 1.0 / 47900160}) {
        tail += weight * rising;
        rising *= (order + 1) / w * ((order + 2) / w);
        order += 2;
      }
      return sum + term * tail;
    }
    sum += term;
  }
}

// n! zeta(n + 1, q), also where one of the two factors alone is out of range.
double polygamma_magnitude(double n, double q) {
  if (q == kInfinity) return 0;
  const double series = zeta(n + 1, q);
  const double product = std::tgamma(n + 1) * series;
  if (std::isnormal(series) && std::isfinite(product)) return product;
  return std::exp(eigen::lgamma(n + 1) - (n + 1) * std::log(q) + std::log(scaled_zeta(n + 1, q)));
}

// The same sum for a negative x, without a term for each k up to -x: that over all whole k, less that over k < 0.
double polygamma_sum_below_zero(double n, double x) {
  const double from_below = x - std::floor(x);
  const double from_above = std::ceil(x) - x;
  const double sign = std::pow(-1, n + 1);
  const double excess = sign * polygamma_magnitude(n, 1 - x);
  if (sign < 0 && from_below == from_above) return -excess;
  const double below = polygamma_magnitude(n, from_below);
  const double above = polygamma_magnitude(n, from_above);
  if (std::isinf(below + above)) return from_below < from_above ? kInfinity : sign * kInfinity;
  return below + sign * above - excess;
}

double polygamma(double n, double x, double /*unused*/) {
  require(!(n < 0), "the order of polygamma must not be negative, found {}", n);
  if (n != std::floor(n) || n == kInfinity) return kNan;
  if (n == 0) return digamma(x);
  const double sign = std::pow(-1, n + 1);
  if (is_pole(x)) return sign * kInfinity;
  return sign * (x < 0 ? polygamma_sum_below_zero(n, x) : polygamma_magnitude(n, x));
}

// Here Eigen's series would be cut off before it has converged.
bool is_near_large_peak(double a, double x) { return a > 1e4 && std::abs(x - a) < 0.3 * a; }

// Temme's uniform expansion, to its second term. `side` is 1 for the upper function and -1 for the lower.
double gamma_near_large_peak(double a, double x, double side) {
  const double excess = (x - a) / a;
  const double eta = std::copysign(std::sqrt(2 * (excess - std::log1p(excess))), excess);
  const double first = -1.0 / 3 + eta * (1.0 / 12 + eta * (-2.0 / 135 + eta * (1.0 / 864 + eta / 2835)));
  const double second = -1.0 / 540 + eta * (-1.0 / 288 + eta / 378);
  const double density = std::exp(-a * eta * eta / 2) / std::sqrt(2 * std::numbers::pi * a);
  return std::erfc(side * eta * std::sqrt(a / 2)) / 2 + side * density * (first + second / a);
}

constexpr double kLongSeriesFrom = 100;

bool has_whole_mass(double a, double x) { return (a == 0 && x > 0) || (a > 0 && a < x && x == kInfinity); }

double lower_gamma(double a, double x, double /*unused*/) {
  if (has_whole_mass(a, x)) return 1;
  if (a > kLongSeriesFrom) note_work(kWorkPerSeries);
  return is_near_large_peak(a, x) ? gamma_near_large_peak(a, x, -1) : eigen::igamma(a, x);
}

double upper_gamma(double a, double x, double /*unused*/) {
  if (has_whole_mass(a, x)) return 0;
  if (a > kLongSeriesFrom) note_work(kWorkPerSeries);
  return is_near_large_peak(a, x) ? gamma_near_large_peak(a, x, 1) : eigen::igammac(a, x);
}

// By Lentz's method, for an x below the mode. Eigen's gives up silently once a and b pass a million.
double beta_from_fraction(double a, double b, double x) {
  constexpr int kMostSteps = 10'000;
  const auto non_zero = [](double value) { return value == 0 ? 1e-300 : value; };
  double c = 1;
  double d = 1 / non_zero(1 - (a + b) * x / (a + 1));
  double fraction = d;
  const auto factor_for = [&](double term) {
    d = 1 / non_zero(1 + term * d);
    c = non_zero(1 + term / c);
    return c * d;
  };
  for (int step = 1; step <= kMostSteps; ++step) {
    const double m = step;
    fraction *= factor_for(m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)));
    const double factor = factor_for(-(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)));
    fraction *= factor;
    if (std::abs(factor - 1) < 1e-15) {
      note_work(Int{50} * step);
      const double log_beta = eigen::lgamma(a) + eigen::lgamma(b) - eigen::lgamma(a + b);
      return std::exp(a * std::log(x) + b * std::log1p(-x) - log_beta) * fraction / a;
    }
  }
  fail(ErrorKind::kInvalidArgument, "the incomplete beta function does not converge for a = {} and b = {}", a, b);
}

double beta(double a, double b, double x) {
  require(!(a <= 0) && !(b <= 0) && !(x < 0) && !(x > 1),
          "the incomplete beta function needs a > 0, b > 0 and x in [0, 1], found a = {}, b = {} and x = {}", a, b, x);
  if (std::isnan(a + b + x)) return kNan;
  if (x == 0 || x == 1 || (a == b && x == 0.5)) return x;
  return x < (a + 1) / (a + b + 2) ? beta_from_fraction(a, b, x) : 1 - beta_from_fraction(b, a, 1 - x);
}

Kernel special(const ops::Special& primitive, const Request& request) {
  constexpr Int kCost = 200;
  constexpr std::array<Function, 7> kFunctions{log_gamma, digamma, polygamma, zeta, lower_gamma, upper_gamma, beta};
  const Function function = kFunctions[static_cast<int>(primitive.op)];
  // Input 0 stands in for those that the function does not take.
  const std::size_t second = 1 % request.inputs.size();
  const std::size_t third = 2 % request.inputs.size();
  const Shape& shape = request.result().shape;
  const auto strides = [&](std::size_t input) { return broadcast_strides(request.shape(input), shape); };
  const LoopNest<3> nest(shape, {strides(0), strides(second), strides(third)});
  return dispatch_float(request.dtype(), [&]<class T> {
    const auto run = [=](const Context& context) {
      const T* a = context.input<T>(0);
      const T* b = context.input<T>(second);
      const T* c = context.input<T>(third);
      T* y = context.output<T>();
      context.threads.for_ranges(nest.size(), kCost, [&](Int begin, Int end) {
        nest.for_each(begin, end, [=](Int i, auto at) { y[i] = function(a[at[0]], b[at[1]], c[at[2]]); });
      });
    };
    return Kernel{
        .name = text("plain:{}", name_of(primitive.op)), .run = run, .overwritable = request.full_size_inputs()};
  });
}

}  // namespace

void add_special_functions(KernelTable& table) { table.add(special); }

}  // namespace flatrun::kernels::cpu::plain
