#include "ops/samediff/conditions.h"

#include <cmath>

namespace flatrun::ops::samediff {
namespace {

enum class Condition : std::uint8_t {
  kNear,
  kFar,
  kLess,
  kGreater,
  kAtMost,
  kAtLeast,
  kMagnitudeLess,
  kMagnitudeGreater,
  kInfinite,
  kNan,
  kEqual,
  kNotEqual,
  kMagnitudeAtLeast,
  kMagnitudeAtMost,
  kFinite,
  kNotFinite,
};

Value test(Condition condition, Value x, Value compare, double epsilon) {
  using enum Condition;
  switch (condition) {
    case kNear:
      return abs(x - compare) <= epsilon;
    case kFar:
      return abs(x - compare) > epsilon;
    case kLess:
      return x < compare;
    case kGreater:
      return x > compare;
    case kAtMost:
      return x <= compare;
    case kAtLeast:
      return x >= compare;
    case kMagnitudeLess:
      return abs(x) < compare;
    case kMagnitudeGreater:
      return abs(x) > compare;
    case kInfinite:
      return is_inf(x);
    case kNan:
      return is_nan(x);
    case kEqual:
      return equal(x, compare);
    case kNotEqual:
      return not_equal(x, compare);
    case kMagnitudeAtLeast:
      return abs(x) >= compare;
    case kMagnitudeAtMost:
      return abs(x) <= compare;
    case kFinite:
      return is_finite(x);
    default:
      return ~is_finite(x);
  }
}

}  // namespace

Value meets_condition(Value x, Operand compare, double epsilon, double mode) {
  require(mode >= 0 && mode <= 15 && mode == std::floor(mode), "the condition mode must be 0 to 15, found {}", mode);
  // An integer dtype would cut the fraction off `compare`.
  if (!is_float(x.dtype())) x = cast(x, DType::kFloat64);
  return test(static_cast<Condition>(static_cast<int>(mode)), x, cast(compare.beside(x), x.dtype()), epsilon);
}

Value meets_condition(const Call& op, Value x, std::size_t epsilon_arg) {
  const double mode = op.float_arg(epsilon_arg + 1);
  return meets_condition(x, op.float_arg(0), op.float_arg(epsilon_arg), mode);
}

}  // namespace flatrun::ops::samediff
