#pragma once

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

// An op outside the default domain has its domain in front: "com.microsoft.Gelu".
Ops named_ops();

}  // namespace flatrun::ops::onnx
