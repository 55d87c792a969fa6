#include "ops/primitives/word2vec.h"

#include "graph/base/check.h"

namespace flatrun::ops {

Types Word2Vec::infer(const Types& inputs) const {
  const auto& [dtype, words] = inputs.at(kWords);
  const Shape& context = inputs.at(kContext).shape;
  require_float(inputs[kWords], "the word vectors");
  require(words.size() == 2 && context.size() == 2, "the word vectors {} and the contexts {} must be matrices", words,
          context);
  const auto length = [&](Input input) { return inputs[input].shape.empty() ? 0 : inputs[input].shape[0]; };
  const Int examples = context[0];
  const Shape paths{examples, inputs.at(kPath).shape.empty() ? 0 : inputs[kPath].shape.back()};
  require_type(inputs[kNodes], {dtype, {length(kNodes), words[1]}}, "the node weights");
  require_type(inputs[kOutputs], {dtype, {length(kOutputs), words[1]}}, "the negative-sampling weights");
  require_type(inputs[kDocument], {dtype, {length(kDocument) == 0 ? 0 : words[1]}}, "the inference vector");
  require_type(inputs[kSigmoids], {dtype, {length(kSigmoids)}}, "the table of sigmoids");
  require_type(inputs[kUnigrams], {DType::kInt64, {length(kUnigrams)}}, "the table of negative samples");
  require_type(inputs[kContext], {DType::kInt64, context}, "the contexts");
  require_type(inputs[kTrainable], {DType::kBool, context}, "the mask of trained words");
  require_type(inputs[kPath], {DType::kInt64, paths}, "the node indices");
  require_type(inputs.at(kCodes), {dtype, paths}, "the codes");
  require_type(inputs.at(kTarget), {DType::kInt64, {examples}}, "the targets");
  require_type(inputs.at(kRate), {DType::kFloat64, {examples}}, "the learning rates");
  require_type(inputs.at(kSeed), {DType::kInt64, {examples}}, "the seeds");
  constexpr Int kMostSamples = 1 << 16;
  require(negative_samples >= 0 && negative_samples <= kMostSamples,
          "the number of negative samples must be 0 to {}, found {}", kMostSamples, negative_samples);
  require(negative_samples == 0 || (length(kUnigrams) > 0 && words[0] > 1),
          "negative sampling needs a table to draw from, and at least two words");
  return {inputs.begin(), inputs.begin() + kSigmoids};
}

}  // namespace flatrun::ops
