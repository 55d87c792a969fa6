#pragma once

#include <cstddef>

#include "graph/graph.h"
#include "ops/program/program.h"

namespace flatrun::ops {

// One use of an op, as the function that lowers it sees it. Each dialect adds its way of passing arguments.
class Call {
 public:
  Call(const graph::Node& node, Program& program, const Values& inputs)
      : node_(node), program_(program), inputs_(inputs) {}

  // Throws if there is no such input.
  Value input(std::size_t index) const;
  // Absent if there is no such input.
  Value optional_input(std::size_t index) const { return index < inputs_.size() ? inputs_[index] : Value(); }
  bool has_input(std::size_t index) const { return static_cast<bool>(optional_input(index)); }
  // Throws unless there is at least one.
  const Values& inputs() const;
  std::size_t input_count() const { return inputs_.size(); }

  const graph::Node& node() const { return node_; }
  Program& program() const { return program_; }

 private:
  const graph::Node& node_;
  Program& program_;
  const Values& inputs_;
};

}  // namespace flatrun::ops
