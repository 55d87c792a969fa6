#pragma once

#include "runtime/execute/variable_space.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// Carries out an op on ONNX's sequences or optionals whose inputs are all live.
void run_sequence_op(const graph::Node& node, const Task& task, VariableSpace& space);

}  // namespace flatrun::runtime
