#include "ops/primitives/forest.h"

#include <algorithm>
#include <utility>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using ops::TreeNode;

// Each step of a walk waits for a load and cannot be predicted, so several walks go side by side, without branches.
constexpr Int kWalks = 8;
// So many rows go through one tree while it is in the cache.
constexpr Int kRowsTogether = 128;

template <class T>
struct Walk {
  const T* features;
  double* scores;
  std::int32_t at;

  // False on a leaf.
  bool step(const TreeNode* nodes) {
    const TreeNode& node = nodes[at];
    const double x = features[node.feature];
    const int outcome = (x < node.threshold) * ops::kBelow | (x == node.threshold) * ops::kLevel |
                        (x > node.threshold) * ops::kAbove | (x != x) * ops::kMissing;
    const std::int32_t next = node.next[(outcome & node.true_if) != 0];
    return std::exchange(at, next) != next;
  }
};

double combine(ops::ReduceOp op, double score, double vote) {
  if (op == ops::ReduceOp::kSum) return score + vote;
  return op == ops::ReduceOp::kMin ? std::min(score, vote) : std::max(score, vote);
}

template <class T>
void score_rows(const ops::Forest& forest, const Int* table, const T* x, Int width, Int rows, double* scores) {
  const auto [nodes, votes, roots] = forest.parts(table);
  std::fill_n(scores, rows * forest.targets, forest.neutral());
  std::array<Walk<T>, kWalks> walks;
  for (Int tree = 0, row = 0; tree < forest.trees;) {
    Int count = 0;
    for (; count < kWalks && tree < forest.trees; ++count) {
      walks[count] = {x + row * width, scores + row * forest.targets, static_cast<std::int32_t>(roots[tree])};
      row = row + 1 == rows ? 0 : row + 1;
      tree += row == 0;
    }
    const std::span started(walks.data(), count);
    Int depth = 0;
    for (bool moved = true; std::exchange(moved, false); ++depth) {
      for (Walk<T>& walk : started) moved |= walk.step(nodes.data());
    }
    note_work(kWalks * (8 * depth + forest.targets));
    for (const Walk<T>& walk : started) {
      for (const auto [weight, target] : votes.subspan(nodes[walk.at].first_vote, nodes[walk.at].vote_count)) {
        walk.scores[target] = combine(forest.op, walk.scores[target], weight);
      }
    }
  }
}

Kernel forest(const ops::Forest& primitive, const Request& request) {
  const Int rows = request.shape(0)[0];
  const Int width = request.shape(0)[1];
  return dispatch_float(request.dtype(), [&]<class T> {
    return Kernel{"plain:forest", [=](const Context& context) {
                    context.threads.for_ranges(rows, 64 * primitive.trees, [&](Int begin, Int end) {
                      for (Int row = begin; row < end; row += kRowsTogether) {
                        score_rows(primitive, context.input<Int>(1), context.input<T>(0) + row * width, width,
                                   std::min(kRowsTogether, end - row),
                                   context.output<double>() + row * primitive.targets);
                      }
                    });
                  }};
  });
}

}  // namespace

void add_forest(KernelTable& table) { table.add(forest); }

}  // namespace flatrun::kernels::cpu::plain
