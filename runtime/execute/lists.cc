#include "runtime/execute/lists.h"

#include "graph/base/check.h"
#include "ops/lists/list_call.h"

namespace flatrun::runtime {
namespace {

using ops::TensorList;

class SlotCall final : public ops::ListCall {
 public:
  SlotCall(const graph::Graph& graph, const Task& task, VariableSpace& space)
      : graph_(graph), task_(task), space_(space) {}

  const graph::Node& node() const override { return graph_.node(task_.node); }
  const MemoryBudget& memory() const override { return space_.memory(); }

  std::optional<DType> declared_dtype(std::size_t output) const override {
    return result_id(output) == graph::kNone ? std::nullopt : graph_.variable(result_id(output)).dtype;
  }

  bool has_list(std::size_t input) const override { return slot(input).list != nullptr; }
  bool is_nothing(std::size_t input) const override { return slot(input).holds == Holds::kNothing; }
  bool is_constant(std::size_t input) const override { return slot(input).constant != nullptr; }
  Tensor tensor(std::size_t input) const override { return slot(input).value(); }

  TensorList& list(std::size_t input) const override {
    const Slot& given = slot(input);
    if (given.list) return *given.list;
    fail(ErrorKind::kInvalidArgument, "input {} must be a list of tensors, found {}", input, given.describe());
  }

  void give(Tensor tensor, std::size_t output) override { space_.set(result_id(output), {std::move(tensor)}); }
  void give(TensorList list) override { give_slot({.list = shared(std::move(list)), .holds = Holds::kList}); }
  void give_nothing() override { give_slot({.holds = Holds::kNothing}); }
  void give_input(std::size_t input) override { give_slot(slot(input)); }

  void give_handle(Tensor handle, TensorList list) override {
    give_slot({.tensor = std::move(handle), .list = shared(std::move(list))});
  }

 private:
  static std::shared_ptr<TensorList> shared(TensorList list) { return std::make_shared<TensorList>(std::move(list)); }

  const Slot& slot(std::size_t input) const {
    require(has_input(input), "input {} is missing", input);
    return space_[task_.inputs[input]];
  }

  graph::TensorId result_id(std::size_t output) const {
    return output < task_.outputs.size() ? task_.outputs[output] : graph::kNone;
  }

  void give_slot(Slot result) { space_.set(result_id(0), std::move(result)); }

  const graph::Graph& graph_;
  const Task& task_;
  VariableSpace& space_;
};

}  // namespace

void run_list_op(const BoundGraph& graph, const Task& task, VariableSpace& space) {
  SlotCall call(graph.source(), task, space);
  graph.op(task.node)->run(call);
}

}  // namespace flatrun::runtime
