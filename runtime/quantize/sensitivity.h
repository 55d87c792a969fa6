// How much rounding each matrix to 4 bits changes a model's outputs.
#pragma once

#include <vector>

#include "runtime/quantize/four_bits.h"

namespace flatrun::runtime::quantize {

// A few layers often account for much of a model's error, and nothing in their weights shows which. So this runs the
// source on the sample with a few neighbouring matrices at a time rounded. The numbers are good only for ranking. If
// the model refuses the sample, they are the matrices' own noise.
std::vector<double> measure_sensitivities(const Job& job, const NamedTensors& sample,
                                          const std::vector<RoundedMatrix>& matrices);

}  // namespace flatrun::runtime::quantize
