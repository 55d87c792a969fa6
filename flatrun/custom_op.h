#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "flatrun/ops.h"
#include "flatrun/tensor.h"

namespace flatrun {

// A node that uses a custom op.
struct CustomNode {
  std::string name;
  // An ONNX node's attributes. Numbers and strings are vectors of int64, float64 or string, even if there is just one.
  std::map<std::string, Tensor, std::less<>> attributes;
  // A SameDiff node's arguments.
  OpArguments arguments;
};

// An op of your own. It runs on the host, and is never fused or folded. Both functions may be called from several
// threads at once; what they throw fails the run. An input that is left out is an empty float32 tensor.
// Neither inputs nor results can be strings.
struct CustomOp {
  // As Model::nodes() gives it: an ONNX op has its domain in front, as in "com.example.Gelu" and "onnx.Relu". It takes
  // the place of a built-in op of that name.
  std::string name;
  // Gives the types of the results. Called when the model is planned for new shapes.
  std::function<std::vector<TensorType>(const CustomNode& node, const std::vector<TensorType>& inputs)> infer;
  // Sets every element of the outputs. The tensors' memory is lent for the call, and inputs must not be written.
  std::function<void(const CustomNode& node, std::span<const Tensor> inputs, std::span<Tensor> outputs)> compute;
};

}  // namespace flatrun
