#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "flatrun/model.h"
#include "flatrun/ops.h"
#include "flatrun/tensor.h"

namespace flatrun {

// Builds a graph of named SameDiff ops. A tensor must be added before an op reads it, except that the second input
// of a `merge` may come from a later `next_iteration`. A call that throws changes nothing.
class GraphBuilder {
 public:
  GraphBuilder();
  GraphBuilder(GraphBuilder&& other) noexcept;
  GraphBuilder& operator=(GraphBuilder&& other) noexcept;
  ~GraphBuilder();

  // In `shape`, -1 is an axis of any size.
  GraphBuilder& input(const std::string& name, DType dtype, std::optional<Shape> shape = std::nullopt);

  // Copies the value.
  GraphBuilder& constant(const std::string& name, const Tensor& value);

  GraphBuilder& op(const std::string& op, const std::vector<std::string>& inputs,
                   const std::vector<std::string>& outputs, const OpArguments& arguments = {});

  // The model that is built has the op. A saved file needs it in ModelOptions::custom_ops.
  GraphBuilder& op(const CustomOp& op, const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                   const OpArguments& arguments = {});

  // Without any, the outputs are the tensors that no op reads.
  GraphBuilder& output(const std::string& name);

  Model build(const ModelOptions& options = {}) const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace flatrun
