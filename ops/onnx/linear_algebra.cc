#include "ops/primitives/linear_algebra.h"

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

void add_linear_algebra(Ops& ops) {
  ops.add("Det", [](const Call& op) { return emit(Determinant{}, {op.input(0)}); });
}

}  // namespace flatrun::ops::onnx
