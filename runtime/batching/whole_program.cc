#include "runtime/batching/whole_program.h"

#include <algorithm>

#include "ops/expr/arithmetic.h"
#include "ops/primitives/quantization.h"
#include "runtime/plan/lowering.h"

namespace flatrun::runtime {
namespace {

using graph::kNone;
using graph::TensorId;
using ops::Value;
using ops::Values;

// A program keeps weights as integers for the optimiser, and so what follows from them is no constant to it.
void fold_weight(const ops::Instruction& step, const ops::Evaluator& evaluator) {
  const bool is_pure = !step.primitive.is_never_folded() || step.primitive.as<ops::Dequantize>() != nullptr;
  if (!is_pure || step.outputs.size() != 1 || !std::ranges::all_of(step.inputs, &Value::is_constant)) return;
  std::vector<ops::ConstantPtr> sources;
  ops::Digest digest = step.primitive.digest();
  for (const Value operand : step.inputs) {
    digest = ops::digest_of(digest, sources.emplace_back(operand.definition().constant)->digest);
  }
  const auto load = [evaluator, primitive = step.primitive, sources] {
    std::vector<Tensor> tensors;
    tensors.reserve(sources.size());
    for (const ops::ConstantPtr& source : sources) tensors.push_back(source->load());
    return evaluator(primitive, tensors)[0];
  };
  step.outputs[0].definition().constant = std::make_shared<ops::Constant>(step.outputs[0].type(), digest, load);
}

class WholeLowering {
 public:
  WholeLowering(const BoundGraph& graph, const Schedule& schedule, const Backend& backend)
      : graph_(graph),
        schedule_(schedule),
        evaluator_(backend.evaluator()),
        program_(std::make_unique<ops::Program>(evaluator_, ops::Folding::kAll)),
        values_(schedule.tensor_count()) {}

  std::unique_ptr<ops::Program> run(const std::vector<TensorType>& fed) && {
    for (std::size_t i = 0; const TensorType& type : fed) {
      const bool is_empty = element_count(type.shape) == 0;
      values_[schedule_.fed[i++]] =
          is_empty ? program_->constant(Tensor(type.dtype, type.shape)) : program_->input(type);
    }
    for (const TensorId leaf : schedule_.leaves) values_[leaf] = program_->constant(schedule_.stored[leaf]);
    if (!std::ranges::all_of(schedule_.tasks, [&](const Task& task) { return add(task); })) return nullptr;
    if (any_is_dead(schedule_.wanted)) return nullptr;
    program_->outputs = values_of(schedule_.wanted);
    program_->prune();
    std::erase_if(program_->instructions, [](const ops::Instruction* step) { return step->outputs[0].is_constant(); });
    return std::move(program_);
  }

 private:
  bool add(const Task& task) {
    const bool is_switch = task.control == ops::Control::kSwitch && task.inputs.size() == 2;
    const bool is_merge = task.control == ops::Control::kMerge && !task.carries && task.outputs.size() == 1;
    if (task.kind != Task::Kind::kStaged && !is_switch && !is_merge) return false;
    if (any_is_dead(task.awaited) || (!is_merge && any_is_dead(task.inputs))) return true;
    const Values inputs = values_of(task.inputs);
    if (is_switch) {
      const std::optional<double> predicate = inputs[1].known_scalar();
      return predicate && define(task, *predicate != 0 ? Values{{}, inputs[0]} : Values{inputs[0], {}});
    }
    if (is_merge) {
      const auto live = std::ranges::find_if(inputs, [](Value input) { return static_cast<bool>(input); });
      return live == inputs.end() || define(task, {*live});
    }
    return task.node == kNone ? define(task, inputs) : add_node(task, inputs);
  }

  bool add_node(const Task& task, const Values& inputs) try {
    const graph::Node& node = graph_.source().node(task.node);
    const std::size_t first = program_->instructions.size();
    Values results = lower(node, *graph_.op(task.node), *program_, inputs);
    for (std::size_t i = 0;
         node.dialect == graph::Dialect::kSameDiff && i < std::min(results.size(), node.outputs.size()); ++i) {
      if (!results[i] || node.outputs[i] == kNone) continue;
      // In SameDiff, a result takes the dtype of its variable.
      results[i] = cast(results[i], graph_.source().variable(node.outputs[i]).dtype.value_or(results[i].dtype()));
    }
    for (const ops::Instruction* step : std::span(program_->instructions).subspan(first))
      fold_weight(*step, evaluator_);
    return define(task, results);
  } catch (const ops::NeedsData&) {
    return false;
  }

  bool define(const Task& task, const Values& results) {
    for (std::size_t i = 0; i < task.outputs.size(); ++i) {
      const TensorId output = task.outputs[i];
      if (output == kNone || schedule_.needed_until[output] == 0) continue;
      if (i >= results.size()) return false;
      values_[output] = results[i];
    }
    return true;
  }

  bool any_is_dead(const TensorIds& tensors) const {
    return std::ranges::any_of(tensors, [&](TensorId tensor) { return tensor != kNone && !values_[tensor]; });
  }

  Values values_of(const TensorIds& tensors) const {
    Values values;
    for (const TensorId tensor : tensors) values.push_back(tensor == kNone ? Value() : values_[tensor]);
    return values;
  }

  const BoundGraph& graph_;
  const Schedule& schedule_;
  ops::Evaluator evaluator_;
  std::unique_ptr<ops::Program> program_;
  Values values_;  // by tensor; absent on a branch that is not taken
};

}  // namespace

std::unique_ptr<ops::Program> lower_whole(const BoundGraph& graph, const Schedule& schedule,
                                          const std::vector<TensorType>& fed, const Backend& backend) {
  return WholeLowering(graph, schedule, backend).run(fed);
}

}  // namespace flatrun::runtime
