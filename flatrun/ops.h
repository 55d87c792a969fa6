#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "flatrun/tensor.h"

namespace flatrun {

// The positional arguments of a SameDiff op.
struct OpArguments {
  std::vector<std::int64_t> ints;
  std::vector<double> floats;
  std::vector<bool> bools;
  std::vector<DType> dtypes;
};

// Runs one named SameDiff op now: evaluate("softmax", {x}, {.ints = {-1}}).
std::vector<Tensor> evaluate(const std::string& op, const std::vector<Tensor>& inputs,
                             const OpArguments& arguments = {});

// The same, into the caller's tensors, which must have the types that `infer` gives. They may be among the inputs.
void evaluate_into(const std::string& op, const std::vector<Tensor>& inputs, std::span<Tensor> outputs,
                   const OpArguments& arguments = {});

// The types of an op's results. Only the inputs that decide a shape are read, such as a reshape's new shape.
std::vector<TensorType> infer(const std::string& op, const std::vector<Tensor>& inputs,
                              const OpArguments& arguments = {});

struct OpInfo {
  std::string dialect;  // "samediff", "legacy" (SameDiff's numbered ops) or "onnx"
  std::string name;
  std::vector<std::string> aliases;
};

std::vector<OpInfo> supported_ops();

}  // namespace flatrun
