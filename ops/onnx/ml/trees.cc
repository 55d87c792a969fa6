// Decision trees, forests and boosted trees.
#include <algorithm>

#include "ops/onnx/ml/operands.h"
#include "ops/onnx/ml/tree_tables.h"

namespace flatrun::ops::onnx {
namespace {

// In the order in which TreeEnsemble numbers them.
constexpr std::array kAggregates{ReduceOp::kMean, ReduceOp::kSum, ReduceOp::kMin, ReduceOp::kMax};
constexpr std::array<std::string_view, 4> kAggregateNames{"AVERAGE", "SUM", "MIN", "MAX"};

// float64 [rows, targets].
Value tree_scores(const Call& op, const std::string& votes, ReduceOp aggregate, Int targets) {
  for (const std::string& name : tree_attributes(votes)) op.ignore(name);  // read by tree_table
  const Value x = feature_rows(op);
  for (const Int feature : op.ints_attr("nodes_featureids")) {
    require(feature < x.extent(1), "the trees read feature {}, but the input has only {} features", feature,
            x.extent(1));
  }
  const graph::Node& node = op.node();
  const Forest forest = measure_trees(node, votes, aggregate == ReduceOp::kMean ? ReduceOp::kSum : aggregate, targets);
  // A recipe, so that the plans for all batch sizes share one table.
  const auto make_table = [&node, votes, forest] {
    try {
      return tree_table(node, votes, forest);
    } catch (...) {
      rethrow_in(node.label());
    }
  };
  const Value table = op.program().constant(make_constant({forest.table_type(), make_table}, digest_of(&node)));
  const Value scores = emit(forest, {x, table});
  if (aggregate == ReduceOp::kSum) return scores;
  return aggregate == ReduceOp::kMean ? scores / forest.trees : where(equal(scores, forest.neutral()), 0, scores);
}

Value base_values(const Call& op) { return list_attr(op, {"base_values", "base_values_as_tensor"}); }

Value with_base(Value scores, Value base) {
  require(!base || base.size() == scores.extent(1), "expected {} base values", scores.extent(1));
  return base ? scores + cast(base, DType::kFloat64) : scores;
}

Value regressor(const Call& op) {
  const std::string name = op.string_attr("aggregate_function", "SUM");
  const std::size_t index = std::ranges::find(kAggregateNames, name) - kAggregateNames.begin();
  require(index < kAggregates.size(), "aggregate_function must be AVERAGE, SUM, MIN or MAX, found '{}'", name);
  const Value scores = tree_scores(op, "target", kAggregates[index], op.int_attr("n_targets"));
  return cast(transformed(with_base(scores, base_values(op)), read_transform(op)), DType::kFloat32);
}

// The standard is silent on two classes of which one gets all the votes. As converters mean it, those are for the
// second class: its margin if they are transformed or can be negative, and otherwise its probability.
Value two_class_scores(const Call& op, Value scores, Transform transform) {
  const Value base = base_values(op);
  require(!base || base.size() <= 2, "expected one or two base values");
  const Value second = with_base(sum(scores, {1}), base ? slice(base, 0, base.size() - 1, 1) : base);
  const std::vector<double> weights = reals_of(op.node(), "class_weights");
  const bool is_margin = transform != Transform::kNone || std::ranges::any_of(weights, [](double w) { return w < 0; });
  return concat({is_margin ? -second : 1 - second, second}, 1);
}

Values classifier(const Call& op) {
  const Value labels = list_attr(op, {"classlabels_int64s", "classlabels_strings"});
  require(static_cast<bool>(labels), "there are no class labels");
  const Transform transform = read_transform(op);
  const Value scores = tree_scores(op, "class", ReduceOp::kSum, labels.size());
  const Ints classes = op.ints_attr("class_ids");
  const bool has_one_side =
      labels.size() == 2 && std::ranges::adjacent_find(classes, std::not_equal_to()) == classes.end();
  return classify(has_one_side ? two_class_scores(op, scores, transform) : with_base(scores, base_values(op)), labels,
                  transform);
}

Value ensemble(const Call& op) {
  const Int aggregate = op.int_attr("aggregate_function", 1);
  const Int transform = op.int_attr("post_transform", 0);
  require(aggregate >= 0 && aggregate < std::ssize(kAggregates), "aggregate_function must be 0 to 3, found {}",
          aggregate);
  require_supported(transform >= 0 && transform <= static_cast<Int>(Transform::kSoftmaxZero),
                    "the post_transform {} is not supported", transform);
  const Value scores = tree_scores(op, "leaf", kAggregates[aggregate], op.int_attr("n_targets"));
  return cast(transformed(scores, static_cast<Transform>(transform)), op.input(0).dtype());
}

}  // namespace

void add_ml_trees(Ops& ops) {
  ops.add("ai.onnx.ml.TreeEnsemble", ensemble);
  ops.add("ai.onnx.ml.TreeEnsembleClassifier", classifier);
  ops.add("ai.onnx.ml.TreeEnsembleRegressor", regressor);
}

}  // namespace flatrun::ops::onnx
