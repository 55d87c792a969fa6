#include "runtime/quantize/quantize.h"

#include "graph/base/check.h"
#include "runtime/quantize/recipes.h"

namespace flatrun::runtime::quantize {
namespace {

void quantize_to_float16(const Job& job, const Survey& survey, Rewriter& rewriter) {
  for (std::size_t done = 0; const Weight& weight : survey.weights) {
    rewriter.store_in_float16(weight);
    job.show_progress("quantising", ++done, survey.weights.size());
  }
}

}  // namespace

Quantized quantize_graph(const Job& job) {
  Survey survey = survey_model(job);
  require(!survey.weights.empty(),
          "there is nothing to quantise: no product, convolution or table of the model has over {} float weights; "
          "it may be quantised already",
          ops::kSmallConstant);
  Rewriter rewriter(job);
  std::erase_if(survey.weights, [&](const Weight& weight) {
    if (is_moderate(weight)) return false;
    rewriter.keep(weight);
    return true;
  });
  if (job.options.to == QuantizeTo::kInt8) quantize_to_int8(job, survey, rewriter);
  if (job.options.to == QuantizeTo::kInt4) quantize_to_int4(job, survey, rewriter);
  if (job.options.to == QuantizeTo::kFloat16) quantize_to_float16(job, survey, rewriter);
  require(rewriter.has_changed,
          "there is nothing to quantise: every weight is that narrow already, is not finite, or is out of range");
  return {std::move(rewriter.editor).finish(), std::move(rewriter.reports), std::move(survey.samples)};
}

}  // namespace flatrun::runtime::quantize
