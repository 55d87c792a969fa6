#include "runtime/quantize/sensitivity.h"

#include <algorithm>
#include <cmath>

#include "graph/tensor/dtype.h"

namespace flatrun::runtime::quantize {
namespace {

constexpr std::size_t kMostRuns = 32;

// The squared error over the output's mean square. A shift of a whole long row does not count, since a softmax or a
// norm would undo it.
double scaled_error(const Tensor& found, const Tensor& expected) {
  constexpr Int kLongRow = 64;
  const auto size = static_cast<Int>(expected.size());
  if (!is_float(expected.dtype()) || found.shape() != expected.shape() || size == 0) return 0;
  const Int length = expected.shape().empty() ? 1 : expected.shape().back();
  const auto rows_of = [&](const Tensor& tensor) {
    const Tensor floats = tensor.to(DType::kFloat32);
    Eigen::ArrayXXf rows = Eigen::Map<const Eigen::ArrayXXf>(floats.values<float>().data(), length, size / length);
    if (length >= kLongRow) rows.rowwise() -= rows.colwise().mean().eval();
    return rows;
  };
  const Eigen::ArrayXXf exact = rows_of(expected);
  const double error = (rows_of(found) - exact).cast<double>().square().sum() / exact.cast<double>().square().mean();
  return std::isfinite(error) ? error : 0;
}

double error_with(const Job& job, NamedTensors inputs, std::span<const RoundedMatrix> rounded,
                  const NamedTensors& expected) {
  for (const RoundedMatrix& matrix : rounded) {
    for (const Weight::Holder& holder : matrix.weight->holders) {
      const bool is_transposed = (matrix.weight->axis == 1) != holder.is_transposed;
      inputs[job.graph().variable(holder.tensor).name] = matrix.dequantized(is_transposed).to(matrix.weight->dtype());
    }
  }
  double error = 0;
  for (const auto& [name, found] : job.run(inputs, {})) error += scaled_error(found, expected.at(name));
  return error;
}

}  // namespace

std::vector<double> measure_sensitivities(const Job& job, const NamedTensors& sample,
                                          const std::vector<RoundedMatrix>& matrices) {
  std::vector<double> noises(matrices.size());
  std::ranges::transform(matrices, noises.begin(), &RoundedMatrix::noise);
  if (matrices.size() < 2) return noises;
  try {
    const NamedTensors expected = job.run(sample, {});
    std::vector<double> sensitivities;
    const std::size_t runs = std::min(kMostRuns, matrices.size());
    for (std::size_t run = 1; run <= runs; ++run) {
      // The first group is the smallest. It is often just the embedding table.
      const std::size_t first = sensitivities.size();
      const std::size_t end = 1 + (run - 1) * (matrices.size() - 1) / (runs - 1);
      const std::span group = std::span(matrices).subspan(first, end - first);
      double noise = 0;
      for (const RoundedMatrix& matrix : group) noise += matrix.noise;
      const double error = noise > 0 ? error_with(job, sample, group, expected) / noise : 0;
      for (const RoundedMatrix& matrix : group) sensitivities.push_back(error * matrix.noise);
      job.show_progress("ranking", run, runs);
    }
    return sensitivities;
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
    return noises;
  }
}

}  // namespace flatrun::runtime::quantize
