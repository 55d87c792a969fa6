// How many values a range has, from `start` up to but without `limit`. The step must not be 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "graph/tensor/shape.h"

namespace flatrun::ops {

inline double step_count(double start, double limit, double step) {
  return std::max(std::ceil((limit - start) / step), 0.0);
}

inline double step_count(Int start, Int limit, Int step) {
  if (step > 0 ? start >= limit : start <= limit) return 0;
  // Neither an int64 nor a double holds every distance between two int64s.
  const auto distance = [](Int a, Int b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t count = (distance(start, limit) - 1) / distance(0, step) + 1;
  return static_cast<double>(count);
}

}  // namespace flatrun::ops
