#include "runtime/plan/lowering.h"

#include <algorithm>

#include "graph/base/check.h"
#include "graph/base/interruption.h"

namespace flatrun::runtime {
namespace {

std::string describe(const graph::Node& node, const ops::Values& inputs, const graph::Graph* graph) {
  constexpr std::size_t kMostShown = 8;
  std::string types;
  for (std::size_t i = 0; i < std::min(inputs.size(), kMostShown); ++i) {
    types += text("{} {}", i == 0 ? " on" : ",", inputs[i] ? to_string(inputs[i].type()) : "nothing");
    const bool is_named = graph != nullptr && i < node.inputs.size() && inputs[i] && inputs[i].is_constant();
    if (is_named) types += text(" '{}'", graph->variable(node.inputs[i]).name);
  }
  return node.label() + types + (inputs.size() > kMostShown ? ", ..." : "");
}

// Marks the inputs that `needed` is computed from. False if they were all marked already.
bool mark_sources(LoneNode& lone, ops::Value needed) {
  lone.program->outputs = {needed};
  lone.program->prune();
  bool marked = false;
  for (std::size_t i = 0; i < lone.inputs.size(); ++i) {
    const ops::Value input = lone.inputs[i];
    if (input && !input.is_constant() && input.definition().uses > 0) lone.was_read[i] = marked = true;
  }
  return marked;
}

}  // namespace

ops::Values lower(const graph::Node& node, const ops::Op& op, ops::Program& program, const ops::Values& inputs,
                  const graph::Graph* graph) try {
  check_interruption();
  program.origin = &node;
  return op.lower(node, program, inputs);
} catch (const ops::NeedsData&) {
  throw;
} catch (...) {
  rethrow_in(describe(node, inputs, graph));
}

LoneNode lower_alone(const graph::Node& node, const ops::Op& op, const std::vector<const Slot*>& inputs,
                     const Backend& backend) {
  LoneNode lone{.was_read = std::vector<bool>(inputs.size())};
  // Each attempt makes constants of the inputs that the one before could not read.
  for (ops::Folding folding = ops::Folding::kShapes;;) {
    lone.program = std::make_unique<ops::Program>(backend.evaluator(), folding);
    lone.inputs.clear();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] == nullptr) {
        lone.inputs.emplace_back();
      } else if (inputs[i]->constant) {
        lone.inputs.push_back(lone.program->constant(inputs[i]->constant));
      } else if (lone.was_read[i]) {
        lone.inputs.push_back(lone.program->constant(inputs[i]->value().clone()));
      } else {
        lone.inputs.push_back(lone.program->input(inputs[i]->type()));
      }
    }
    try {
      lone.results = lower(node, op, *lone.program, lone.inputs);
      return lone;
    } catch (const ops::NeedsData& need) {
      if (mark_sources(lone, need.value)) continue;
      require_supported(folding != ops::Folding::kAll, "{}: a shape depends on its own random numbers", node.label());
      folding = ops::Folding::kAll;
    }
  }
}

}  // namespace flatrun::runtime
