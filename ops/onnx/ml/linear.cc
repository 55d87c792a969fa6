// Linear models.
#include "ops/onnx/ml/operands.h"

namespace flatrun::ops::onnx {
namespace {

Value linear_scores(const Call& op) {
  const Value x = feature_rows(op);
  const Value coefficients = list_attr(op, {"coefficients"});
  require(coefficients && x.extent(1) > 0 && coefficients.size() % x.extent(1) == 0,
          "the number of coefficients must be a multiple of the input's {} features", x.extent(1));
  const Value scores = matmul(x, transposed(reshape(cast(coefficients, x.dtype()), {-1, x.extent(1)})));
  const Value intercepts = list_attr(op, {"intercepts"});
  if (!intercepts) return scores;
  require(intercepts.size() == scores.extent(1), "{} coefficients and {} intercepts do not fit {} features",
          coefficients.size(), intercepts.size(), x.extent(1));
  return scores + cast(intercepts, x.dtype());
}

Value linear_regressor(const Call& op) {
  const Value scores = linear_scores(op);
  const Int targets = op.int_attr("targets", 1);
  require(scores.extent(1) == targets, "the coefficients give {} targets, not {}", scores.extent(1), targets);
  return transformed(cast(scores, DType::kFloat32), read_transform(op));
}

Values linear_classifier(const Call& op) {
  op.ignore("multi_class");  // it says how the model was trained
  const Value scores = linear_scores(op);
  return classify(scores.extent(1) == 1 ? concat({-scores, scores}, 1) : scores,
                  list_attr(op, {"classlabels_ints", "classlabels_strings"}), read_transform(op));
}

}  // namespace

void add_ml_linear(Ops& ops) {
  ops.add("ai.onnx.ml.LinearClassifier", linear_classifier);
  ops.add("ai.onnx.ml.LinearRegressor", linear_regressor);
}

}  // namespace flatrun::ops::onnx
