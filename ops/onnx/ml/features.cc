// Preparing features for a model.
#include "ops/expr/strings.h"
#include "ops/onnx/ml/operands.h"

namespace flatrun::ops::onnx {
namespace {

// One value for all features, or one for each.
Value per_feature(Value values, Value x, std::string_view what) {
  require(values && (values.size() == 1 || (x.rank() > 0 && values.size() == x.extent(-1))),
          "expected one {}, or one for each feature", what);
  return cast(values.size() == 1 ? reshape(values, {}) : values, x.dtype());
}

Value scaler(const Call& op) {
  Value x = to_float(op.input(0));
  if (const Value offset = list_attr(op, {"offset"})) x = x - per_feature(offset, x, "offset");
  if (const Value scale = list_attr(op, {"scale"})) x = x * per_feature(scale, x, "scale");
  return cast(x, DType::kFloat32);
}

Value normalizer(const Call& op) {
  const Value x = cast(op.input(0), DType::kFloat32);
  const std::string kind = op.string_attr("norm", "MAX");
  require(kind == "MAX" || kind == "L1" || kind == "L2", "the norm must be MAX, L1 or L2, found '{}'", kind);
  const Value norm = (kind == "MAX" ? largest : kind == "L1" ? norm1 : norm2)(x, {x.axis(-1)});
  return x / where(equal(norm, 0), 1, norm);
}

Value binarizer(const Call& op) {
  const Value x = op.input(0);
  return cast(to_float(x) > op.float_attr("threshold", 0), x.dtype());
}

Value is_same(Value a, Value b) { return is_float(a.dtype()) ? equal(a, b) | (is_nan(a) & is_nan(b)) : equal(a, b); }

Value imputer(const Call& op) {
  const Value x = op.input(0);
  const Value floats = list_attr(op, {"imputed_value_floats"});
  const Value ints = list_attr(op, {"imputed_value_int64s"});
  const Value missing_float = scalar_like(x, op.float_attr("replaced_value_float", 0));
  const Value missing_int = reshape(int64s(op.program(), {op.int_attr("replaced_value_int64", 0)}), {});
  const Value is_missing = is_same(x, floats ? missing_float : cast(missing_int, x.dtype()));
  return where(is_missing, per_feature(floats ? floats : ints, x, "imputed value"), x);
}

Value array_feature_extractor(const Call& op) {
  const Value x = op.input(0);
  return gather(x.rank() == 1 ? with_rank(x, 2) : x, flatten(op.input(1)), -1);
}

Value feature_vectorizer(const Call& op) {
  const Ints widths = op.ints_attr("inputdimensions");
  require(widths.size() == op.input_count(), "expected a width for each of {} inputs", op.input_count());
  Values parts;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    const Value x = cast(as_matrix(op.input(i), op.input(i).rank() > 1 ? 1 : 0), DType::kFloat32);
    require(widths[i] >= 0, "the widths {} must not be negative", widths);
    parts.push_back(with_extent(x, 1, widths[i]));
  }
  return concat(parts, 1);
}

// Adds an axis that says which of the keys each element is.
Value matches(Value x, Value keys) {
  require(static_cast<bool>(keys), "the attribute that lists the keys or categories is missing");
  return is_same(unsqueeze(x, {-1}), keys);
}

Value one_hot_encoder(const Call& op) {
  const Value keys = list_attr(op, {"cats_int64s", "cats_strings"});
  const Value x = op.input(0);
  const Value hot = matches(x.dtype() == DType::kString ? x : cast(x, DType::kInt64), keys);
  require(op.flag("zeros", true) || smallest(flatten(largest(hot, {x.rank()})), {0}).read_int() != 0,
          "a value is not among the categories");
  return cast(hot, DType::kFloat32);
}

Value default_label(const Call& op, DType dtype) {
  Program& program = op.program();
  const Value given = list_attr(op, {"default_tensor"});
  const Value text = string_constant(program, {1}, {op.string_attr("default_string", "_Unused")});
  const Value real = full(program, {DType::kFloat32, {1}}, op.float_attr("default_float", -0.0F));
  const Value whole = int64s(program, {op.int_attr("default_int64", -1)});
  if (given) return given;
  return dtype == DType::kString ? text : cast(is_float(dtype) ? real : whole, dtype);
}

// Of equal keys, the last counts.
Value translate(const Call& op, Value keys, Value values) {
  const Value hot = cast(matches(op.input(0), keys), DType::kInt32);
  require(values && values.size() == keys.size(), "expected a value for each of {} keys", keys.size());
  const Ints last{hot.axis(-1)};
  const Value ranks = cast(iota(op.program(), keys.size()) + 1, DType::kInt32);
  return gather(concat({default_label(op, values.dtype()), values}, 0), squeeze(largest(hot * ranks, last), last), 0);
}

Value translate_either_way(const Call& op, Value strings, Value numbers) {
  return op.input(0).dtype() == DType::kString ? translate(op, strings, numbers) : translate(op, numbers, strings);
}

Value label_encoder(const Call& op) {
  if (op.opset() == 1) {
    const Value classes = list_attr(op, {"classes_strings"});
    return translate_either_way(op, classes, classes ? iota(op.program(), classes.size()) : classes);
  }
  return translate(op, list_attr(op, {"keys_int64s", "keys_floats", "keys_strings", "keys_tensor"}),
                   list_attr(op, {"values_int64s", "values_floats", "values_strings", "values_tensor"}));
}

Value category_mapper(const Call& op) {
  return translate_either_way(op, list_attr(op, {"cats_strings"}), list_attr(op, {"cats_int64s"}));
}

}  // namespace

void add_ml_features(Ops& ops) {
  ops.add("ai.onnx.ml.ArrayFeatureExtractor", array_feature_extractor);
  ops.add("ai.onnx.ml.Binarizer", binarizer);
  ops.add("ai.onnx.ml.CategoryMapper", category_mapper);
  ops.add("ai.onnx.ml.FeatureVectorizer", feature_vectorizer);
  ops.add("ai.onnx.ml.Imputer", imputer);
  ops.add("ai.onnx.ml.LabelEncoder", label_encoder);
  ops.add("ai.onnx.ml.Normalizer", normalizer);
  ops.add("ai.onnx.ml.OneHotEncoder", one_hot_encoder);
  ops.add("ai.onnx.ml.Scaler", scaler);
}

}  // namespace flatrun::ops::onnx
