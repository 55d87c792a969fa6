#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

void add_quantized_weights(Ops& /*ops*/) {}

}  // namespace flatrun::ops::onnx
