#include "ops/onnx/ml/families.h"

namespace flatrun::ops::onnx {

// Not in the header, so that a new family recompiles no other.
void add_ml_features(Ops& ops);
void add_ml_linear(Ops& ops);
void add_ml_trees(Ops& ops);

Ops ml_ops() {
  Ops ops;
  add_ml_features(ops);
  add_ml_linear(ops);
  add_ml_trees(ops);
  return ops;
}

}  // namespace flatrun::ops::onnx
