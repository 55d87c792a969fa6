// Matrices and tables take 4 bits, in blocks. What is left of 5 bits a weight keeps the most sensitive at 8.
#include <algorithm>

#include "runtime/quantize/four_bits.h"
#include "runtime/quantize/recipes.h"
#include "runtime/quantize/sensitivity.h"

namespace flatrun::runtime::quantize {
namespace {

using graph::TensorId;

// A table of short rows has no redundancy to spare. It may be no embedding at all, but the angles of a rotary one.
bool takes_blocks(const Weight& weight) {
  constexpr Int kShortestTableRow = 256;
  const bool is_only_table = weight.is_looked_up && weight.products.empty();
  return weight.is_matrix && weight.depth() >= (is_only_table ? kShortestTableRow : kBlockSize);
}

std::map<TensorId, Moments> measure_moments(const Job& job, const Survey& survey) {
  std::map<TensorId, Moments> moments;
  Watchers watchers;
  for (const Weight& weight : survey.weights) {
    for (const Product& product : weight.products) {
      if (!takes_blocks(weight) || !product.sums_last_axis) continue;
      Moments& sums = moments.try_emplace(product.input, weight.depth()).first->second;
      watchers[product.input] = [&](const Tensor& rows) { sums.add(rows.values<float>(), job.threads()); };
    }
  }
  if (!watchers.empty()) watch_activations(job, survey.samples, watchers);
  return moments;
}

// Made-up inputs show less of how real ones go together. A table's rows must also be right by themselves.
float doubt_for(const Job& job, const Weight& weight) { return job.has_data() && !weight.is_looked_up ? 0.05F : 0.1F; }

double bytes_of(const RoundedMatrix& matrix) {
  const auto& [codes, scales, zeros] = matrix.blocks;
  return static_cast<double>(codes.byte_size() + scales.byte_size() + zeros.byte_size());
}

// Those that remove the most error for each byte, as far as the room goes.
std::vector<bool> choose_to_widen(const std::vector<RoundedMatrix>& matrices,
                                  const std::vector<double>& sensitivities) {
  constexpr double kMostBits = 4.99;
  const auto size_of = [&](Int index) { return static_cast<double>(matrices[index].weight->size()); };
  Ints ranking = axis_range(0, std::ssize(matrices));
  double room = 0;
  for (const Int index : ranking) room += kMostBits / 8 * size_of(index) - bytes_of(matrices[index]);
  std::ranges::stable_sort(ranking, std::greater(), [&](Int index) { return sensitivities[index] / size_of(index); });
  std::vector<bool> is_widened(matrices.size());
  for (const Int index : ranking) {
    const double cost = size_of(index) - bytes_of(matrices[index]);
    is_widened[index] = cost <= room;
    if (is_widened[index]) room -= cost;
  }
  return is_widened;
}

}  // namespace

void quantize_to_int4(const Job& job, const Survey& survey, Rewriter& rewriter) {
  std::map<TensorId, Moments> moments = measure_moments(job, survey);
  std::vector<RoundedMatrix> matrices;
  for (std::size_t done = 0; const Weight& weight : survey.weights) {
    if (takes_blocks(weight)) {
      Moments of_all_inputs(weight.depth());
      for (const Product& product : weight.products) {
        if (product.sums_last_axis) of_all_inputs += moments.at(product.input);
      }
      const std::vector<Segment> segments = of_all_inputs.factorize(doubt_for(job, weight), job.threads());
      matrices.push_back(round_to_four_bits(weight, segments, job.threads()));
    } else {
      rewriter.store_in_bytes(weight, "");
    }
    job.show_progress("quantising", ++done, survey.weights.size());
  }
  moments.clear();
  const std::vector<bool> is_widened =
      choose_to_widen(matrices, measure_sensitivities(job, survey.samples[0], matrices));
  for (std::size_t index = 0; const RoundedMatrix& matrix : matrices) {
    if (is_widened[index++]) {
      rewriter.store_in_byte_blocks(*matrix.weight);
    } else {
      rewriter.store_in_four_bits(*matrix.weight, matrix.blocks);
    }
  }
}

}  // namespace flatrun::runtime::quantize
