#include "graph/base/polynomial.h"

#include <algorithm>

namespace flatrun {

// By divided differences, in integers too wide to overflow.
std::optional<Polynomial> Polynomial::fit(const Samples<Int>& lengths, const Samples<Int>& values) {
  if (values[0] == values[1] && values[1] == values[2]) return Polynomial{values[0]};
  using Wide = __int128;
  bool is_exact = true;
  const auto slope = [&](Wide rise, Int run) {
    is_exact &= rise % run == 0;
    return rise / run;
  };
  const Wide first = slope(Wide{values[1]} - values[0], lengths[1] - lengths[0]);
  const Wide second = slope(Wide{values[2]} - values[1], lengths[2] - lengths[1]);
  const Wide quadratic = slope(second - first, lengths[2] - lengths[0]);
  const Wide linear = first - quadratic * (lengths[0] + lengths[1]);
  const Wide constant = values[0] - (linear + quadratic * lengths[0]) * lengths[0];
  // So that `at` cannot overflow between the lengths.
  const auto is_moderate = [](Wide term) { return -(Wide{1} << 61) < term && term < Wide{1} << 61; };
  const Int most = lengths[2];
  if (!is_exact || !is_moderate(constant) || !is_moderate(linear * most) || !is_moderate(quadratic * most * most)) {
    return std::nullopt;
  }
  return Polynomial{static_cast<Int>(constant), static_cast<Int>(linear), static_cast<Int>(quadratic)};
}

bool Polynomial::keeps_its_sign(Int least, Int most) const {
  if (degree() == 0) return true;
  const Int turn = quadratic == 0 ? least : -linear / (2 * quadratic);
  return std::ranges::all_of(std::array{least, turn - 1, turn, turn + 1, most}, [&](Int length) {
    const Int value = at(std::clamp(length, least, most));
    return value != 0 && (value > 0) == (at(least) > 0);
  });
}

}  // namespace flatrun
