#include "runtime/schedule/schedule.h"

#include <algorithm>
#include <unordered_map>

#include "graph/base/check.h"
#include "graph/base/interruption.h"
#include "runtime/schedule/topological_order.h"

namespace flatrun::runtime {
namespace {

using graph::kNone;
using graph::NodeId;
using graph::TensorId;

constexpr Int kWorkPerTask = 1000;

// Makes a task of each node that the wanted tensors depend on, in no particular order.
class Collector {
 public:
  Collector(const BoundGraph& graph, Schedule& schedule)
      : graph_(graph), source_(graph.source()), schedule_(schedule), is_collected_(source_.nodes().size()) {}

  void collect() && {
    seed_first();
    for (const TensorId tensor : schedule_.wanted) reach(tensor);
    while (!pending_.empty()) {
      note_work(kWorkPerTask);
      const std::size_t index = pending_.back();
      pending_.pop_back();
      Task task = schedule_.tasks[index];
      for (TensorId& input : task.inputs) input = task.node == kNone ? input : gated(reach(input));
      for (const TensorId awaited : task.awaited) reach(awaited);
      schedule_.tasks[index] = std::move(task);
    }
    for (std::size_t i = 0; i < schedule_.wanted.size(); ++i) {
      if (schedule_.last_only[i]) schedule_.results[i] = last_position_of(schedule_.wanted[i]);
    }
  }

 private:
  TensorId last_position_of(TensorId tensor) {
    const auto last = static_cast<TensorId>(schedule_.tensor_count());
    schedule_.is_fed.push_back(false);
    schedule_.tasks.push_back({.inputs = {tensor}, .outputs = {last}, .keeps_last_position = true});
    return last;
  }

  void add(Task task) {
    pending_.push_back(schedule_.tasks.size());
    schedule_.tasks.push_back(std::move(task));
  }

  // Tasks keep their order where nothing else decides it, so the draws come after a seeding that is collected first.
  void seed_first() {
    const NodeId seeding = graph_.ties().seeding;
    if (seeding == kNone) return;
    const graph::Node& node = source_.node(seeding);
    const bool is_fed = !node.inputs.empty() && node.inputs[0] != kNone && schedule_.is_fed[node.inputs[0]];
    if (is_fed || std::ranges::count(schedule_.wanted, node.outputs[0]) > 0) add({.awaited = {node.outputs[0]}});
  }

  bool is_leaf(TensorId tensor) const { return schedule_.is_fed[tensor] || source_.variable(tensor).producer == kNone; }

  TensorId reach(TensorId tensor) {
    if (tensor == kNone || schedule_.is_fed[tensor]) return tensor;
    const NodeId producer = source_.variable(tensor).producer;
    if (producer == kNone) {
      schedule_.leaves.push_back(tensor);
    } else if (!is_collected_[producer]) {
      is_collected_[producer] = true;
      add(task_of(producer));
    }
    return tensor;
  }

  Task task_of(NodeId id) {
    const graph::Node& node = source_.node(id);
    const ops::Control control = graph_.op(id) == nullptr ? ops::Control::kNone : graph_.op(id)->control;
    Task task{control == ops::Control::kNone ? Task::Kind::kStaged : Task::Kind::kControl, control, id, node.inputs,
              node.outputs};
    await(task, node.after_nodes);
    if (graph_.ties().awaited.contains(id)) task.awaited.push_back(graph_.ties().awaited.at(id));
    for (const std::string& name : node.after_tensors) task.awaited.push_back(source_.id_of(name));
    for (TensorId& output : task.outputs) {
      if (output != kNone && schedule_.is_fed[output]) output = kNone;
      if (output != kNone) await(task, source_.variable(output).after_nodes);
    }
    return task;
  }

  // A leaf that waits for an op is read through a task that forwards it then, and is dead if that op is.
  TensorId gated(TensorId tensor) {
    if (tensor == kNone || !is_leaf(tensor) || source_.variable(tensor).after_nodes.empty()) return tensor;
    const auto [gate, is_new] = gates_.emplace(tensor, schedule_.tensor_count());
    if (is_new) {
      schedule_.is_fed.push_back(false);
      Task task{.inputs = {tensor}, .outputs = {gate->second}};
      await(task, source_.variable(tensor).after_nodes);
      add(std::move(task));
    }
    return gate->second;
  }

  // Waiting for a node is waiting for a tensor that is live exactly when the node runs.
  void await(Task& task, const graph::Names& nodes) {
    for (const std::string& name : nodes) {
      if (nodes_by_name_.empty()) {
        for (NodeId id = 0; const graph::Node& node : source_.nodes()) nodes_by_name_.emplace(node.name, id++);
      }
      const auto found = nodes_by_name_.find(name);
      if (found == nodes_by_name_.end()) {
        require_intact(source_.find(name) != kNone, "a control dependency names '{}', which does not exist", name);
        task.awaited.push_back(source_.find(name));
        continue;
      }
      const graph::Node& node = source_.node(found->second);
      const ops::Op* op = graph_.op(found->second);
      const TensorIds& signs = op != nullptr && op->control == ops::Control::kSwitch ? node.inputs : node.outputs;
      const auto sign = std::ranges::find_if(signs, [](TensorId tensor) { return tensor != kNone; });
      if (sign != signs.end()) task.awaited.push_back(*sign);
    }
  }

  const BoundGraph& graph_;
  const graph::Graph& source_;
  Schedule& schedule_;
  std::vector<bool> is_collected_;
  std::vector<std::size_t> pending_;
  std::unordered_map<TensorId, TensorId> gates_;
  std::unordered_map<std::string_view, NodeId> nodes_by_name_;
};

void find_lifetimes(Schedule& schedule) {
  std::vector<std::size_t> made_at(schedule.tensor_count(), 0);
  std::vector<const Loop*> open_loops;
  const auto read = [&](TensorId tensor, std::size_t position) {
    if (tensor == kNone) return;
    // What comes from outside a loop is read again in each iteration.
    const auto outermost = std::ranges::find_if(open_loops, [&](auto* loop) { return made_at[tensor] <= loop->begin; });
    const std::size_t last = outermost == open_loops.end() ? position : (*outermost)->end;
    schedule.needed_until[tensor] = std::max(schedule.needed_until[tensor], last + 1);
  };
  for (std::size_t position = 0; const Task& task : schedule.tasks) {
    if (task.kind == Task::Kind::kLoopBegin) open_loops.push_back(&schedule.loops[task.loop]);
    for (const TensorId input : task.inputs) read(input, position);
    for (const TensorId awaited : task.awaited) {
      read(awaited, position);
      schedule.is_awaited[awaited] = true;
    }
    for (const TensorId output : task.outputs) {
      if (output != kNone) made_at[output] = position;
    }
    if (task.kind == Task::Kind::kLoopEnd) open_loops.pop_back();
    ++position;
  }
  for (const TensorId tensor : schedule.results) schedule.needed_until[tensor] = Schedule::kForever;
}

}  // namespace

Schedule::Schedule(const BoundGraph& graph, TensorIds fed_tensors, TensorIds wanted_tensors,
                   std::vector<bool> only_last)
    : fed(std::move(fed_tensors)),
      wanted(std::move(wanted_tensors)),
      last_only(std::move(only_last)),
      results(wanted),
      is_fed(graph.source().variables().size()) {
  last_only.resize(wanted.size());
  for (const TensorId tensor : fed) {
    require(!is_fed[tensor], "the input '{}' is given twice", graph.source().variable(tensor).name);
    is_fed[tensor] = true;
  }
  Collector(graph, *this).collect();
  std::ranges::sort(leaves);
  leaves.erase(std::ranges::unique(leaves).begin(), leaves.end());
  stored.resize(tensor_count());
  for (const TensorId leaf : leaves) stored[leaf] = graph.constant(leaf);

  order_tasks(graph, *this);
  is_awaited.resize(tensor_count());
  needed_until.resize(tensor_count());
  find_lifetimes(*this);
}

std::vector<NodeId> Schedule::nodes() const {
  std::vector<NodeId> ids;
  for (const Task& task : tasks) {
    if (task.node != kNone) ids.push_back(task.node);
  }
  return ids;
}

}  // namespace flatrun::runtime
