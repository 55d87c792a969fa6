#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "runtime/plan/stage.h"

namespace flatrun::runtime {

// A stage that has been lowered, and has no plan yet. The program's inputs are the stage's.
struct StageDraft {
  // As many tasks as can be lowered without reading data, which may be none.
  static StageDraft of_run(const BoundGraph& graph, const Schedule& schedule, std::size_t begin, std::size_t limit,
                           const Slots& slots, const Backend& backend, bool keeps_history = false);

  // One node, for the data that it reads.
  static StageDraft of_lone_node(const BoundGraph& graph, const Schedule& schedule, std::size_t position,
                                 const Slots& slots, const Backend& backend);

  // Sorts the results into the stage's known ones, its forwarded ones, and the program's outputs.
  void place_results(const Schedule& schedule, const Backend& backend);

  // Places the results, compiles the program, and gives up the stage. The optimised program stays.
  Stage plan(const Schedule& schedule, const Backend& backend);

  Stage stage;
  std::unique_ptr<ops::Program> program;
  Residence residence;
  std::vector<std::pair<graph::TensorId, ops::Value>> results;  // what is needed later; absent if it is dead
  bool has_read_data = false;
};

}  // namespace flatrun::runtime
