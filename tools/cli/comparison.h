#pragma once

#include <string>

#include "flatrun/tensor.h"

namespace flatrun::cli {

// Floats match if |found - expected| <= absolute + relative * |expected|, or both are NaN. All else must be equal.
struct Tolerance {
  double relative = 1e-4;
  double absolute = 1e-5;
};

struct Comparison {
  bool matches = false;
  std::string detail;
};

Comparison compare(const Tensor& found, const Tensor& expected, Tolerance tolerance);

}  // namespace flatrun::cli
