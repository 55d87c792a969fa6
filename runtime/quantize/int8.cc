// Weights get a scale for each channel. An activation gets one grid, if it is measured to suit one.
#include <algorithm>
#include <set>

#include "runtime/quantize/byte_regions.h"
#include "runtime/quantize/histogram.h"
#include "runtime/quantize/recipes.h"

namespace flatrun::runtime::quantize {
namespace {

using graph::TensorId;
using ByteTensors = std::map<TensorId, ByteTensor>;

// Outliers can leave one grid too coarse for the other values. This much noise is 8% of their size.
constexpr double kMostNoise = 6e-3;

// Whether its products would be faster in integers. Finding an activation's range costs a pass over it, which a small
// matrix does not repay, and which keeps a convolution from fusing with the one before.
bool gains_from_bytes(const Job& job, const Weight& weight) {
  constexpr Int kLargeMatrix = Int{64} * 64;
  if (weight.dtype() == DType::kFloat64 || weight.is_looked_up) return false;
  return job.has_data() || (weight.is_matrix && weight.size() >= kLargeMatrix);
}

std::vector<Product> products_of(const std::vector<const Weight*>& weights) {
  std::vector<Product> products;
  for (const Weight* weight : weights)
    products.insert(products.end(), weight->products.begin(), weight->products.end());
  return products;
}

// Only of the tensors that suit one.
std::map<TensorId, ops::ByteGrid> fit_grids(const Job& job, const Survey& survey, const ByteTensors& tensors) {
  std::map<TensorId, Histogram> histograms;
  Watchers watchers;
  for (const auto& [tensor, bytes] : tensors) {
    Histogram& histogram = histograms[bytes.grid_of];
    watchers[bytes.grid_of] = [&histogram](const Tensor& values) { histogram.add(values.values<float>()); };
  }
  if (!watchers.empty()) watch_activations(job, survey.samples, watchers);
  std::map<TensorId, ops::ByteGrid> grids;
  for (const auto& [tensor, bytes] : tensors) {
    const std::optional<Histogram::Fit> fit = histograms[bytes.grid_of].fit(/*may_clip=*/job.has_data());
    if (fit && fit->noise <= kMostNoise) grids[tensor] = fit->grid;
  }
  return grids;
}

}  // namespace

void quantize_to_int8(const Job& job, const Survey& survey, Rewriter& rewriter) {
  const auto byte_tensors = [&](const std::vector<const Weight*>& weights) {
    return find_byte_tensors(job.graph(), rewriter.editor, survey.trace, products_of(weights));
  };
  std::vector<const Weight*> in_integers;
  for (const Weight& weight : survey.weights) {
    if (!weight.products.empty() && gains_from_bytes(job, weight)) in_integers.push_back(&weight);
  }
  const std::map<TensorId, ops::ByteGrid> grids = fit_grids(job, survey, byte_tensors(in_integers));
  const auto has_grid = [&](const Product& product) { return grids.contains(product.input); };
  std::set<const Weight*> too_noisy;
  std::erase_if(in_integers, [&](const Weight* weight) {
    return !std::ranges::all_of(weight->products, has_grid) && too_noisy.insert(weight).second;
  });

  for (const auto& [tensor, bytes] : byte_tensors(in_integers)) {
    if (!grids.contains(tensor)) continue;
    const std::optional<ops::ByteGrid> grid = job.has_data() ? std::optional(grids.at(tensor)) : std::nullopt;
    rewriter.editor.insert(tensor, "u8", ops::round_to_bytes_node(grid), bytes.readers);
  }
  for (std::size_t done = 0; const Weight& weight : survey.weights) {
    const bool is_tied = weight.is_looked_up && !weight.products.empty();
    if (std::ranges::binary_search(in_integers, &weight)) {
      rewriter.store_in_bytes(weight, job.has_data() ? "calibrated" : "on the fly");
    } else if (weight.is_matrix && weight.depth() >= kBlockSize && (is_tied || too_noisy.contains(&weight))) {
      rewriter.store_in_byte_blocks(weight);
    } else {
      rewriter.store_in_bytes(weight, "");
    }
    job.show_progress("quantising", ++done, survey.weights.size());
  }
}

}  // namespace flatrun::runtime::quantize
