// All that the runtime knows of an op. Its dialect fills this in, so the runtime never looks at a name or a format.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "ops/program/program.h"

namespace flatrun::ops {

class ListCall;

// The ops that lower to nothing, because the executor carries them out itself.
enum class Control : std::uint8_t {
  kNone,
  kList,  // it works on lists of tensors, whose lengths no plan knows
  // Dataflow: branches and loops over values that are live or dead.
  kSwitch,
  kMerge,
  kLoopCondition,
  kNextIteration,
  kExit,
  kEnter,
};

constexpr bool is_dataflow(Control control) { return control >= Control::kSwitch; }

// Throws. It is the `lower` of the ops that have none.
Values refuse_to_lower(const graph::Node& node, Program& program, const Values& inputs);

struct Op {
  std::string dialect;             // as users see it listed
  std::vector<std::string> names;  // its own, then its aliases. It is not listed if its own is empty

  // Checks the node's arguments, and emits its results.
  std::function<Values(const graph::Node&, Program&, const Values& inputs)> lower = refuse_to_lower;

  Control control = Control::kNone;
  std::function<void(ListCall&)> run;                     // for kList
  std::string (*frame_of)(const graph::Node&) = nullptr;  // for kEnter: the name of the loop that the node enters

  bool forwards_input = false;           // it returns its input, which may therefore be a list or an empty optional
  bool casts_to_declared_dtype = false;  // a result takes the dtype that the graph declares for it

  // What a saved node records beside the name.
  graph::OpFamily family = graph::OpFamily::kNamed;
  Int number = 0;
};

}  // namespace flatrun::ops
