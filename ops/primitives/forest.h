#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <tuple>

#include "ops/primitives/reduction.h"

namespace flatrun::ops {

// How a feature can compare with a threshold.
enum Outcome : std::uint8_t { kBelow = 1, kLevel = 2, kAbove = 4, kMissing = 8 };

// A leaf leads to itself, so that a kernel can walk several trees in step.
struct TreeNode {
  double threshold = 0;
  std::array<std::int32_t, 2> next{};  // if false, if true
  std::int32_t feature = 0;
  std::int32_t true_if = 0;  // outcomes
  std::int32_t first_vote = 0;
  std::int32_t vote_count = 0;
};

struct Vote {
  double weight = 0;
  Int target = 0;
};

// Inputs: x [rows, features], a table. For each row and target, the float64 sum, minimum or maximum of the votes of
// the leaves that the row reaches. The table holds the nodes, the votes, and each tree's root. Kernels trust it, so
// whoever makes it checks its indices, and that it has no cycle.
struct Forest {
  static constexpr std::string_view kName = "forest";
  ReduceOp op = ReduceOp::kSum;
  Int nodes = 0;
  Int votes = 0;
  Int trees = 0;
  Int targets = 0;

  template <class Word>  // Int, const or not
  auto parts(Word* table) const {
    using Node = std::conditional_t<std::is_const_v<Word>, const TreeNode, TreeNode>;
    using Entry = std::conditional_t<std::is_const_v<Word>, const Vote, Vote>;
    const std::span all_nodes(reinterpret_cast<Node*>(table), nodes);
    const std::span all_votes(reinterpret_cast<Entry*>(all_nodes.data() + nodes), votes);
    return std::tuple(all_nodes, all_votes, std::span(reinterpret_cast<Word*>(all_votes.data() + votes), trees));
  }

  TensorType table_type() const;
  // What a target without votes gets.
  double neutral() const;
  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
