#include "ops/primitives/attention.h"

#include <algorithm>
#include <array>

#include "runtime/passes/match.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/strided.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Attention;
using ops::MatMul;

// A product that only scales its result.
const MatMul* bare_product(Value y) {
  const auto* matmul = y.made_by<MatMul>();
  return matmul != nullptr && operands(y).size() == 2 && !matmul->epilogue.has_activation() ? matmul : nullptr;
}

// Exporters fold the batch into the heads and back, which leaves each matrix as it is.
Value before_regrouping(Value x) {
  if (x.made_by<ops::Reshape>() == nullptr || !x.is_used_once()) return x;
  const Value before = x.operand(0);
  const bool regroups = before.rank() >= 2 && before.extent(-1) == x.extent(-1) && before.extent(-2) == x.extent(-2);
  return regroups ? before_regrouping(before) : x;
}

// where(seen, product, hidden_score) + mask. Both `seen` and `mask` may be absent.
struct Scores {
  Value product;
  Shape shape;  // that the two masks broadcast to
  Value mask;
  Value seen;
  double hidden_score = 0;
};

// `maskings` is how many sums and selections may lie between the product and the logits.
std::optional<Scores> find_scores(Value logits, int maskings = 2) {
  if (!logits.is_used_once()) return std::nullopt;
  if (const auto* matmul = logits.made_by<MatMul>()) {  // a mask may have been fused as a bias or a residual
    if (matmul->epilogue.has_activation() || operands(logits).size() > 3) return std::nullopt;
    return Scores{logits, logits.shape(), operands(logits).size() == 3 ? logits.operand(2) : Value()};
  }
  const auto scores_in = [&](int operand) -> std::optional<Scores> {
    const Value x = logits.operand(operand);
    std::optional<Scores> scores =
        x.size() == logits.size() ? find_scores(before_regrouping(x), maskings - 1) : std::nullopt;
    if (!scores || ((scores->mask || scores->seen) && scores->shape != logits.shape())) return std::nullopt;
    scores->shape = logits.shape();
    return scores;
  };
  for (int side = 0; side < 2 && maskings > 0; ++side) {
    if (is_binary(logits, BinaryOp::kAdd)) {
      std::optional<Scores> scores = scores_in(side);
      if (!scores || scores->mask) continue;
      scores->mask = logits.operand(1 - side);
      return scores;
    }
    if (logits.made_by<ops::Select>() != nullptr) {
      std::optional<Scores> scores = scores_in(1 + side);
      const std::optional<double> hidden_score = logits.operand(2 - side).known_scalar();
      if (!scores || scores->seen || !hidden_score) continue;
      scores->seen = side == 0 ? logits.operand(0) : ~logits.operand(0);
      scores->hidden_score = *hidden_score;
      if (scores->mask) scores->mask = where(scores->seen, scores->mask, 0);
      return scores;
    }
  }
  return std::nullopt;
}

// The optional inputs of Attention.
Values masks_of(const Scores& scores) {
  if (!scores.seen) return scores.mask ? Values{scores.mask} : Values();
  const Shape keys = pick(scores.shape, {std::ssize(scores.shape) - 1});
  return {scores.mask ? scores.mask : full(scores.seen.program(), {DType::kFloat32, keys}, 0),
          broadcast_to(scores.seen, broadcast_shapes(scores.seen.shape(), keys))};
}

// A factor of `product` as [batch, heads, rows, depth]. `heads` has the first two extents.
Value as_heads(Value product, int side, bool swap, const Shape& heads) {
  const Value x = swap ? transposed(product.operand(side)) : product.operand(side);
  const Shape matrix{x.extent(-2), x.extent(-1)};
  return reshape(broadcast_to(x, join({product.shape().begin(), product.shape().end() - 2}, matrix)),
                 join(heads, matrix));
}

// A view in which each run of `group` heads is one head, repeated.
struct Heads {
  Strided view;
  Int group = 1;
};

// Heads are repeated by broadcasting to [batch, groups, heads of a group, rows, depth], which no four strides can say.
Heads trace_heads(Value x, const Strided::Substitutes& substitutes) {
  const Strided view = Strided::trace(x, substitutes);
  if (!view.source.is(x) || x.made_by<ops::Reshape>() == nullptr || x.operand(0).rank() != 5) return {view};
  const Strided groups = Strided::trace(x.operand(0), substitutes);
  if (pick(groups.shape, {0, 3, 4}) != pick(x.shape(), {0, 2, 3}) || groups.strides[2] != 0) return {view};
  return {{groups.source, x.shape(), pick(groups.strides, {0, 1, 3, 4}), groups.offset,
           groups.is_only_reader && x.is_used_once()},
          groups.shape[2]};
}

Heads in_rows(Value x, const Strided::Substitutes& substitutes) {
  auto [view, group] = trace_heads(x, substitutes);
  if (view.shape[3] == 1) view.strides[3] = 1;
  const bool usable = view.strides[3] == 1 && std::ranges::min(view.strides) >= 0;
  return usable ? Heads{view, group} : Heads{Strided::whole(x)};
}

// Products of one input with constant weights are faster as one wide product.
Strided::Substitutes merge_projections(const Values& parts) {
  Values sources;
  for (const Value part : parts) {
    const Strided view = in_rows(part, {}).view;
    const auto* matmul = view.source.made_by<MatMul>();
    if (matmul == nullptr || !view.is_only_reader) return {};
    sources.push_back(view.source);
    const Value leader = sources[0];
    const Values& inputs = operands(view.source);
    if (!inputs[0].is(leader.operand(0)) || inputs[1].rank() != 2 || matmul->epilogue.residual ||
        ops::Primitive(*matmul).digest() != leader.definition().producer->primitive.digest() ||
        !std::all_of(inputs.begin() + 1, inputs.end(), [](Value input) { return input.is_constant(); })) {
      return {};
    }
  }
  Values inputs = operands(sources[0]);
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const Int axis = i == 1 && !sources[0].made_by<MatMul>()->transpose_b ? 1 : 0;
    inputs[i] = ops::concat({sources[0].operand(i), sources[1].operand(i), sources[2].operand(i)}, axis);
  }
  ops::Program& program = sources[0].program();
  const graph::Node* origin = std::exchange(program.origin, sources[0].definition().producer->origin);
  const Values thirds =
      split(remake(sources[0], inputs), -1, {sources[0].extent(-1), sources[1].extent(-1), sources[2].extent(-1)});
  program.origin = origin;
  return {{sources[0], thirds[0]}, {sources[1], thirds[1]}, {sources[2], thirds[2]}};
}

Value find_attention(Value y) {
  const MatMul* outer = bare_product(y);
  if (outer == nullptr || outer->transpose_a || outer->scale != 1 || y.dtype() != DType::kFloat32) return {};
  Attention attention;
  Value weights = before_regrouping(y.operand(0));
  if (is_unary(weights, UnaryOp::kReplaceNan) && weights.made_by<ops::Unary>()->alpha == 0 && weights.is_used_once()) {
    attention.zero_for_nan = true;
    weights = weights.operand(0);
  }
  const auto* softmax = weights.made_by<ops::Softmax>();
  if (softmax == nullptr || softmax->log || softmax->axis != weights.rank() - 1 || !weights.is_used_once()) return {};
  const std::optional<Scores> scores = find_scores(before_regrouping(weights.operand(0)));
  if (!scores || scores->shape.size() > 4 || weights.size() == 0 ||
      weights.size() / weights.extent(-1) * y.extent(-1) != y.size()) {
    return {};
  }
  const auto* inner = scores->product.made_by<MatMul>();
  const Int depth = scores->product.operand(0).extent(inner->transpose_a ? -2 : -1);
  if (std::min(depth, y.extent(-1)) == 0 || std::max(depth, y.extent(-1)) > Attention::kMostDepth) return {};

  const Shape heads = pick(join(Shape(4 - scores->shape.size(), 1), scores->shape), {0, 1});
  Values inputs{as_heads(scores->product, 0, inner->transpose_a, heads),
                as_heads(scores->product, 1, !inner->transpose_b, heads), as_heads(y, 1, outer->transpose_b, heads)};
  attention.scale = inner->scale;
  for (int i = 0; i < 3; ++i) attention.views[i] = {inputs[i].shape(), row_major_strides(inputs[i].shape())};
  attention.hidden_score = scores->hidden_score;
  for (const Value mask : masks_of(*scores)) inputs.push_back(mask);
  return reshape(emit(attention, inputs), y.shape());
}

// Reads the queries, keys and values where they are made.
Value absorb_views(Value y) {
  const auto* original = y.made_by<Attention>();
  if (original == nullptr) return {};
  Values inputs = operands(y);
  for (int i = 0; i < 3; ++i) {
    const Attention::View& view = original->views[i];
    if (view.shape != inputs[i].shape() || view.strides != row_major_strides(view.shape) || view.group != 1) return {};
  }
  Attention attention = *original;
  const Strided::Substitutes substitutes = merge_projections({inputs[0], inputs[1], inputs[2]});
  bool changed = false;
  for (int i = 0; i < 3; ++i) {
    const auto [view, group] = in_rows(inputs[i], substitutes);
    changed |= !view.source.is(inputs[i]);
    attention.views[i] = {view.shape, view.strides, view.offset, group};
    inputs[i] = view.source;
  }
  return changed ? emit(attention, inputs) : Value();
}

// Writes the heads side by side, if that is how they are wanted.
Value absorb_joining_heads(Value y) {
  const auto* transpose = y.made_by<ops::Transpose>();
  if (transpose == nullptr || !y.operand(0).is_used_once()) return {};
  const Value heads = before_regrouping(y.operand(0));
  const auto* original = heads.made_by<Attention>();
  if (original == nullptr || original->heads_inside || !heads.is_used_once()) return {};
  // As [batch, queries, heads, depth], y must be the heads' elements with the middle axes swapped.
  const Ints order{0, 2, 1, 3};
  const Strided found{heads, y.shape(), pick(row_major_strides(y.operand(0).shape()), transpose->permutation)};
  const Strided wanted{heads, pick(heads.shape(), order), pick(row_major_strides(heads.shape()), order)};
  const auto seen = found.reshaped(wanted.shape);
  const auto expected = wanted.reshaped(wanted.shape);
  if (!seen || !expected || seen->strides != expected->strides) return {};
  Attention attention = *original;
  attention.heads_inside = true;
  y.program().origin = heads.definition().producer->origin;
  return reshape(emit(attention, operands(heads)), y.shape());
}

}  // namespace

Rules attention() {
  static constexpr std::array kRules{find_attention, absorb_views, absorb_joining_heads};
  return kRules;
}

}  // namespace flatrun::runtime::passes
