// Floats of 8 bits or fewer. They are no dtype: these functions give their values as float32.
#pragma once

#include <cstdint>

#include "ops/program/program.h"

namespace flatrun::ops {

// A sign, an exponent and a mantissa, with subnormal numbers.
struct Minifloat {
  enum class Specials : std::uint8_t {
    kIeee,            // the largest exponent is for infinity and NaN
    kLargestIsNan,    // no infinity
    kMinusZeroIsNan,  // no infinity
    kNone,
  };

  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  // The float32 value of each code.
  Tensor values() const;
};

// The nearest value to each of x, with ties to even. What is too large becomes the largest finite value if `saturate`
// is set. Otherwise it becomes infinity or else NaN, if the format has one.
Value round_to(const Minifloat& format, Value x, bool saturate);

}  // namespace flatrun::ops
