#pragma once

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

// The ops of the domain com.microsoft.
Ops microsoft_ops();

}  // namespace flatrun::ops::onnx
