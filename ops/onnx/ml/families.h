#pragma once

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

// The ops of the domain ai.onnx.ml.
Ops ml_ops();

}  // namespace flatrun::ops::onnx
