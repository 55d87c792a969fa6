// Opsets 1 to 6. The ops are written for opset 7 and later, so an older node is adapted to that form or refused.
#pragma once

#include <string_view>

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

// The first opset in which the op, such as "onnx.Conv", has a form that is implemented.
int oldest_opset(std::string_view op);

// Reads the attributes that opset 7 no longer has, and shapes the inputs as it expects them.
void upgrade_old_form(const Call& op, Values& inputs);

}  // namespace flatrun::ops::onnx
