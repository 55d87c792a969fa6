// From a schedule's tasks to one program.
#pragma once

#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "ops/program/program.h"
#include "runtime/plan/slot.h"
#include "runtime/schedule/bound_graph.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// Lowers tasks one after the other. A value is absent if its tensor is dead.
class TaskLowering {
 public:
  // A tensor that no added task makes. It is a constant or an input of the program, as its slot says.
  struct Import {
    graph::TensorId tensor;
    ops::Value value;
  };

  TaskLowering(const BoundGraph& graph, const Schedule& schedule, const Slots& slots, ops::Program& program)
      : graph_(graph), schedule_(schedule), slots_(slots), program_(program) {}

  // False if the task must read data to be lowered, or is one that the executor carries out.
  bool add(const Task& task);

  // For a task that was lowered elsewhere, into the same program.
  void define_results(const Task& task, const ops::Values& results);

  // Imports the tensor if it is new.
  ops::Value value_of(graph::TensorId tensor);

  const std::vector<Import>& imports() const { return imports_; }
  // The results of the added tasks that anything reads.
  const TensorIds& produced() const { return produced_; }

 private:
  bool add_switch(const Task& task);
  bool add_merge(const Task& task);
  ops::Value last_position(graph::TensorId tensor, ops::Value value) const;
  bool any_is_dead(const TensorIds& tensors);
  void require_tensors(graph::NodeId node, const ops::Values& inputs) const;
  ops::Value declared_result(graph::NodeId node, const ops::Values& results, std::size_t index) const;

  const BoundGraph& graph_;
  const Schedule& schedule_;
  const Slots& slots_;
  ops::Program& program_;
  std::pmr::monotonic_buffer_resource entries_;  // keeps them together, and frees them at once
  std::pmr::unordered_map<graph::TensorId, ops::Value> values_{&entries_};
  std::unordered_map<int, const Slot*> non_tensors_;  // by the id of the program input that stands for one
  std::vector<Import> imports_;
  TensorIds produced_;
};

// The slots at the start of a run, for lowering without data: the fed tensors have these types, and must not be read.
Slots slots_without_data(const Schedule& schedule, const std::vector<TensorType>& fed);

}  // namespace flatrun::runtime
