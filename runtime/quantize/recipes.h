// For each target, which weights and activations take which form. Every weight of the survey is moderate.
#pragma once

#include "runtime/quantize/rewriter.h"
#include "runtime/quantize/survey.h"

namespace flatrun::runtime::quantize {

void quantize_to_int8(const Job& job, const Survey& survey, Rewriter& rewriter);
void quantize_to_int4(const Job& job, const Survey& survey, Rewriter& rewriter);

}  // namespace flatrun::runtime::quantize
