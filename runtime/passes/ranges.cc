#include "runtime/passes/ranges.h"

#include <algorithm>
#include <cmath>

namespace flatrun::runtime::passes {
namespace {

constexpr double kModerate = 0x1p20;

// NaN if an element is.
double largest_magnitude(ops::Value constant) {
  double largest = 0;
  for (const double element : constant.read_floats()) {
    if (std::isnan(element)) return element;
    largest = std::max(largest, std::abs(element));
  }
  return largest;
}

bool leaves_room(double magnitude) { return magnitude == 0 || (magnitude > 0x1p-100 && magnitude < 0x1p100); }

}  // namespace

bool is_moderate(double factor) { return std::abs(factor) >= 1 / kModerate && std::abs(factor) <= kModerate; }

bool is_far_from_limits(ops::Value constant) { return leaves_room(largest_magnitude(constant)); }

bool can_take_factors(ops::Value x, ops::Value factors) {
  if (!x.is_constant() || !factors.is_constant()) return false;
  const double factor = largest_magnitude(factors);
  if (factor != 0 && !is_moderate(factor)) return false;
  // Each new shape would read large weights again. A moderate factor is safe for any from 1e-32 to 1e32.
  constexpr Int kMostToRead = 1 << 14;
  return x.size() > kMostToRead || leaves_room(largest_magnitude(x) * factor);
}

bool can_be_added(ops::Value a, ops::Value b) {
  return a.is_constant() && b.is_constant() && largest_magnitude(a) <= kModerate && largest_magnitude(b) <= kModerate;
}

}  // namespace flatrun::runtime::passes
