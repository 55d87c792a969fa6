#pragma once

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

Ops default_domain();

}  // namespace flatrun::ops::onnx
