// Quick looks for the values that a kernel's usual way cannot take.
#pragma once

#include <span>

namespace flatrun::kernels::cpu::plain {

bool are_finite(std::span<const float> values);
bool are_finite(std::span<const double> values);

// NaN is above nothing.
bool are_above(std::span<const float> values, float bound);

}  // namespace flatrun::kernels::cpu::plain
