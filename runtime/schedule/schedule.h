#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "graph/graph.h"
#include "runtime/schedule/bound_graph.h"

namespace flatrun::runtime {

// The graph's tensors and, numbered after them, the ones that a schedule adds.
using TensorIds = std::vector<graph::TensorId>;

struct Task {
  enum class Kind : std::uint8_t {
    kStaged,   // lowered and planned together with its neighbours
    kControl,  // carried out by the executor
    kLoopBegin,
    kLoopEnd,
  };

  Kind kind = Kind::kStaged;
  ops::Control control = ops::Control::kNone;
  graph::NodeId node = graph::kNone;  // a staged task without one forwards its input
  TensorIds inputs;
  TensorIds outputs;
  TensorIds awaited;                 // control dependencies: these must be computed, and live
  int loop = -1;                     // the loop that this begins, ends or enters
  bool carries = false;              // a merge of a loop variable
  bool keeps_last_position = false;  // it forwards only that, of its input [batch, positions, ...]
};

struct Loop {
  struct Carried {
    graph::TensorId result;  // of one iteration
    graph::TensorId next;    // what the next one reads it as
  };

  std::size_t begin = 0;  // the positions of its two markers
  std::size_t end = 0;
  graph::TensorId condition = graph::kNone;
  std::vector<Carried> carried;
  TensorIds initial;  // live in the first iteration only
  TensorIds exits;
};

// What to run, and in what order, to get from some tensors to others. It does not depend on shapes.
struct Schedule {
  static constexpr std::size_t kForever = std::numeric_limits<std::size_t>::max();

  Schedule(const BoundGraph& graph, TensorIds fed_tensors, TensorIds wanted_tensors, std::vector<bool> only_last = {});

  std::size_t tensor_count() const { return is_fed.size(); }
  std::vector<graph::NodeId> nodes() const;

  TensorIds fed;
  TensorIds wanted;
  std::vector<bool> last_only;  // by wanted tensor: only its last position along axis 1 is
  TensorIds results;            // by wanted tensor: that tensor, or the one that holds its last position
  TensorIds leaves;             // the inputs and constants that are needed but not fed
  std::vector<Task> tasks;
  std::vector<Loop> loops;

  // By tensor.
  std::vector<bool> is_fed;
  std::vector<bool> is_awaited;
  std::vector<ops::ConstantPtr> stored;   // the value from the file, unless the tensor is fed
  std::vector<std::size_t> needed_until;  // the position after its last reader; kForever for a result
};

}  // namespace flatrun::runtime
