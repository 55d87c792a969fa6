#include "flatrun/ops.h"

#include <algorithm>

#include "graph/base/fork.h"
#include "kernels/random_state.h"
#include "runtime/api/named_op.h"
#include "runtime/execute/aliasing.h"
#include "runtime/execute/variable_space.h"
#include "runtime/plan/lowering.h"
#include "runtime/plan/plan.h"

namespace flatrun {

namespace {

const runtime::Backend& eager_backend() {
  const ForkGuard guard;
  // Never destroyed, so that an op can be evaluated while the process exits.
  static const auto* const backend = [] {
    auto* made = new runtime::Backend({});
    made->random = std::make_shared<kernels::RandomState>(kernels::RandomState::Seeded::kRestart);
    return made;
  }();
  return *backend;
}

// An op lowered for its inputs.
class EagerOp {
 public:
  EagerOp(const std::string& op, const std::vector<Tensor>& inputs, const OpArguments& arguments)
      : node_(named_op_node(op, arguments)), inputs_(inputs.begin(), inputs.end()) {
    std::vector<const runtime::Slot*> operands;
    for (const runtime::Slot& input : inputs_) operands.push_back(&input);
    lone_ = lower_alone(node_, *ops::find_op(node_), operands, eager_backend());
  }

  std::vector<TensorType> result_types() const {
    std::vector<TensorType> types;
    for (const ops::Value result : lone_.results) types.push_back(result.type());
    return types;
  }

  std::vector<Tensor> run() {
    std::vector<Tensor> results;
    for (const TensorType& type : result_types()) results.emplace_back(type.dtype, type.shape);
    run_into(results);
    return results;
  }

  // The outputs must not overlap the inputs.
  void run_into(std::span<Tensor> outputs) {
    lone_.program->outputs = lone_.results;
    const runtime::Plan plan = compile(*lone_.program, eager_backend());
    std::vector<void*> data;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (!lone_.was_read[i]) data.push_back(inputs_[i].tensor.data());
    }
    for (Tensor& output : outputs) data.push_back(output.data());
    const RunOptions options;
    runtime::VariableSpace(eager_backend()).execute(plan, data, runtime::RunControl(options));
  }

 private:
  graph::Node node_;
  runtime::Slots inputs_;
  runtime::LoneNode lone_;
};

}  // namespace

std::vector<Tensor> evaluate(const std::string& op, const std::vector<Tensor>& inputs,
                             const OpArguments& arguments) try {
  return EagerOp(op, inputs, arguments).run();
} catch (...) {
  rethrow_in("");
}

void evaluate_into(const std::string& op, const std::vector<Tensor>& inputs, std::span<Tensor> outputs,
                   const OpArguments& arguments) try {
  EagerOp eager(op, inputs, arguments);
  const std::vector<TensorType> types = eager.result_types();
  require(outputs.size() == types.size(), "'{}' has {} results, found {} outputs", op, types.size(), outputs.size());
  for (std::size_t i = 0; i < types.size(); ++i) {
    ops::require_type(outputs[i].type(), types[i], text("output {} of '{}'", i, op));
  }
  runtime::OverlapFinder overlaps;
  if (const std::span shared = overlaps.find(outputs); !shared.empty()) {
    fail(ErrorKind::kInvalidArgument, "output {} of '{}' overlaps another output", std::ranges::max(shared), op);
  }
  if (overlaps.find(outputs, inputs).empty()) return eager.run_into(outputs);
  for (std::size_t i = 0; const Tensor& result : eager.run()) runtime::copy_elements(result, outputs[i++]);
} catch (...) {
  rethrow_in("");
}

std::vector<TensorType> infer(const std::string& op, const std::vector<Tensor>& inputs,
                              const OpArguments& arguments) try {
  return EagerOp(op, inputs, arguments).result_types();
} catch (...) {
  rethrow_in("");
}

std::vector<OpInfo> supported_ops() {
  std::vector<OpInfo> infos;
  for (const ops::Op* op : ops::all_ops()) {
    const std::vector<std::string>& names = op->names;
    if (!names[0].empty()) infos.push_back({op->dialect, names[0], {names.begin() + 1, names.end()}});
  }
  return infos;
}

}  // namespace flatrun
