// Sizes as functions of a length.
#pragma once

#include <array>
#include <optional>

#include "graph/base/integers.h"

namespace flatrun {

// One thing for each of three lengths, which ascend. Three values decide a Polynomial.
template <class T>
using Samples = std::array<T, 3>;

// Of degree 2 at most, which covers the size of attention's scores.
struct Polynomial {
  Int constant = 0;
  Int linear = 0;
  Int quadratic = 0;

  // The one that takes these values. Nothing unless its coefficients are integers, which is what tells a size that is
  // clamped, rounded or divided from one that is not.
  static std::optional<Polynomial> fit(const Samples<Int>& lengths, const Samples<Int>& values);

  Int at(Int length) const { return constant + (linear + quadratic * length) * length; }
  int degree() const { return quadratic != 0 ? 2 : static_cast<int>(linear != 0); }

  // Whether it is positive for all the lengths from `least` to `most`, negative for all, or 0 for all.
  bool keeps_its_sign(Int least, Int most) const;

  bool operator==(const Polynomial&) const = default;
};

}  // namespace flatrun
