#include "ops/primitives/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using ops::Attention;

Kernel attention(const Attention& primitive, const Request& request) {
  const Shape scores = primitive.scores();
  const Int key_count = scores[3];
  const Attention::View result = primitive.result();
  const bool masked = request.inputs.size() > Attention::kMask;
  const Attention::View mask = primitive.mask(masked ? request.shape(Attention::kMask) : Shape());
  const bool selects = request.inputs.size() > Attention::kSeen;
  const Attention::View seen = primitive.mask(selects ? request.shape(Attention::kSeen) : Shape());

  const auto attend = [=](const Context& context, Int head, Int query, double* weights) {
    const auto& [queries, keys, values] = primitive.views;
    const float* q = context.input<float>(Attention::kQueries) + queries.row(head, query);
    double peak = -std::numeric_limits<double>::infinity();
    for (Int key = 0; key < key_count; ++key) {
      const float* k = context.input<float>(Attention::kKeys) + keys.row(head, key);
      double product = 0;
      for (Int i = 0; i < keys.shape[3]; ++i) product += static_cast<double>(q[i]) * k[i];
      const bool hidden = selects && !context.input<bool>(Attention::kSeen)[seen.row(head, query) + key];
      // In float32, where a mask of the lowest float swallows the score.
      auto score = static_cast<float>(hidden ? primitive.hidden_score : product * primitive.scale);
      if (masked) score += context.input<float>(Attention::kMask)[mask.row(head, query) + key * mask.strides[3]];
      peak = std::max(peak, weights[key] = score);
    }
    double total = 0;
    std::array<double, Attention::kMostDepth> sums{};
    for (Int key = 0; key < key_count; ++key) {
      const double weight = std::exp(weights[key] - peak);
      const float* v = context.input<float>(Attention::kValues) + values.row(head, key);
      for (Int i = 0; i < values.shape[3]; ++i) sums[i] += weight * v[i];
      total += weight;
    }
    float* y = context.output<float>() + result.row(head, query);
    const bool vanishes = primitive.zero_for_nan && std::isnan(total);
    for (Int i = 0; i < values.shape[3]; ++i) y[i] = vanishes ? 0 : static_cast<float>(sums[i] / total);
  };
  const auto run = [=](const Context& context) {
    context.threads.for_parts(element_count(scores) / key_count, key_count * 64, [&](Int begin, Int end, Int part) {
      for (Int row = begin; row < end; ++row) {
        attend(context, row / scores[2], row % scores[2], context.scratch_as<double>() + part * key_count);
      }
    });
  };
  return {"plain:attention", run, byte_size({DType::kFloat64, {request.threads, key_count}})};
}

}  // namespace

void add_attention(KernelTable& table) { table.add(attention); }

}  // namespace flatrun::kernels::cpu::plain
