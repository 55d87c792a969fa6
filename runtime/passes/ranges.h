// Regrouping arithmetic changes more than rounding if a new step overflows or underflows. These say when none can.
#pragma once

#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// Within about a million times of 1.
bool is_moderate(double factor);

// Whether a constant's largest element leaves room on both sides, in float32.
bool is_far_from_limits(ops::Value constant);

// Whether both are constants, and multiplying the first may replace multiplying what is made from it. An element that
// is tiny beside the largest may underflow, as those of a trained network's dead channels do.
bool can_take_factors(ops::Value x, ops::Value factors);

// Whether both are constants, and their sum may replace adding one after the other.
bool can_be_added(ops::Value a, ops::Value b);

}  // namespace flatrun::runtime::passes
