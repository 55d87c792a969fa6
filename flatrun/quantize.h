// The arguments of Model::quantized.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "flatrun/tensor_io.h"

namespace flatrun {

enum class QuantizeTo : std::uint8_t {
  kInt8,     // weights and, where that is fast and accurate, the activations that they multiply
  kInt4,     // matrices and tables, in blocks. The most sensitive, and all other weights, take 8 bits
  kFloat16,  // weights
};

// What became of one weight.
struct WeightReport {
  std::string name;
  std::int64_t size = 0;  // in elements
  // "int4", "int8", "float16" or, if it was left as it is, the dtype that it has.
  std::string format;
  // How the activations that it multiplies become 8-bit: "calibrated", "on the fly" or "in blocks". Empty if they do
  // not.
  std::string activations;
};

struct QuantizeReport {
  std::vector<WeightReport> weights;
  // The median time of a run, on the first sample or a made-up one. 0 if the source cannot run on made-up inputs.
  double source_ms = 0;
  double quantized_ms = 0;
  // For each numeric output, over the calibration data: the L2 norm of the difference from the source, divided by that
  // of the source's output. NaN if their shapes differ. Empty without data.
  std::map<std::string, double> errors;
};

struct QuantizeOptions {
  QuantizeTo to = QuantizeTo::kInt8;
  // Typical inputs, if there are any. Each entry may have many samples along axis 0, and may leave out a KV cache.
  std::vector<NamedTensors> calibration;
  // If set, it is told on the calling thread that `done` of the `total` items of a step are finished.
  std::function<void(std::string_view step, std::int64_t done, std::int64_t total)> progress;
  // If set, receives a comparison with the source. Making it takes more runs of both models.
  QuantizeReport* report = nullptr;
  // As in RunOptions.
  std::chrono::duration<double> timeout{0};
  std::function<bool()> is_cancelled;
};

}  // namespace flatrun
