// An LSTM whose recurrent weights stay 8-bit, so that four times as many of them stay in cache from step to step.
#include <algorithm>
#include <bit>

#include "kernels/cpu/dynamic/gate_products.h"
#include "kernels/cpu/recurrent/steps.h"
#include "kernels/cpu/simd/kernels.h"
#include "kernels/weight_cache.h"
#include "ops/primitives/dynamic_quantization.h"

namespace flatrun::kernels::cpu::dynamic {
namespace {

using ops::QuantizedLstm;
using ops::Recurrence;

constexpr Int kCacheLine = 64;

std::span<const Byte> bytes_of(const Tensor& tensor) {
  return {static_cast<const Byte*>(tensor.data()), static_cast<std::size_t>(tensor.size())};
}

// The groups of gate_products.h, and after them a word that says whether every weight can be negated.
class ByteWeights final : public simd::RecurrentWeights {
 public:
  explicit ByteWeights(const Request& request)
      : shape_(request),
        words_(ceil_divide(shape_.units, kWordBytes)),
        group_words_((kFirstWeightRow + words_) * shape_.group_width),
        level_stride_(shape_.groups * shape_.lanes),
        part_bytes_(ceil_divide(shape_.batch * (Int{sizeof(QuantizedRow)} + level_stride_), kCacheLine) * kCacheLine),
        threads_(request.threads) {
    const ops::Constant& scales = *request.constant(QuantizedLstm::kScales);
    const ops::Constant& zeros = *request.constant(QuantizedLstm::kZeros);
    packed_ =
        request.weights->packed(*request.constant(Recurrence::kRecurrent),
                                ops::digest_of(QuantizedLstm::kName, shape_.lanes, scales.digest, zeros.digest),
                                (shape_.groups * group_words_ + 1) * kWordBytes, [&](const Tensor& value, void* to) {
                                  pack(value, scales.load(), zeros.load(), static_cast<std::int32_t*>(to));
                                });
    products_ = GateProducts::best(*group(shape_.groups) != 0);
  }

  std::vector<int> absorbed_inputs() const override {
    return {Recurrence::kRecurrent, QuantizedLstm::kScales, QuantizedLstm::kZeros};
  }

  // Each thread quantises h for itself, which is quicker than waiting for another.
  std::size_t scratch_bytes() const override { return threads_ * part_bytes_; }

  void multiply(const Task& task) const override {
    const Int samples = task.samples.size();
    auto* rows = reinterpret_cast<QuantizedRow*>(task.scratch + task.part * part_bytes_);
    auto* levels = reinterpret_cast<Byte*>(rows + samples);
    for (Int i = 0; i < samples; ++i) {
      const float* hidden = task.hidden + (task.samples.begin + i) * shape_.units;
      rows[i] = products_.quantize(hidden, shape_.units, levels + i * level_stride_);
    }
    float* products = task.products + task.samples.begin * shape_.row_width();
    for (Int i = 0; i < task.groups.size(); ++i) {
      products_.multiply({rows, levels, samples, level_stride_, words_, group(task.group(i)),
                          products + task.group(i) * shape_.group_width, shape_.row_width()});
    }
  }

 private:
  const std::int32_t* group(Int index) const {
    return static_cast<const std::int32_t*>(packed_.get()) + index * group_words_;
  }

  void pack(const Tensor& weights, const Tensor& scales, const Tensor& zeros, std::int32_t* to) const {
    std::fill_n(to, shape_.groups * group_words_, 0);
    const Int columns = kGates * shape_.units;
    const Byte flip = flip_of(weights.dtype());
    const std::span matrix = bytes_of(weights);
    std::vector<int> levels(words_ * kWordBytes);
    bool can_negate = true;
    for (Int column = 0; column < columns; ++column, note_work(4 * shape_.units)) {
      const std::span used(levels.data(), shape_.units);
      for (Int row = 0; row < shape_.units; ++row) used[row] = matrix[row * columns + column] ^ flip;
      // Centred on the middle of their range, weights reach -128 only if they span all 256 levels.
      const auto [low, high] = std::ranges::minmax(used);
      const int middle = (low + high + 1) / 2;
      for (int& level : used) level -= middle;
      can_negate &= low - middle > -128;

      const Int unit = column % shape_.units;
      std::int32_t* lane =
          to + unit / shape_.lanes * group_words_ + column / shape_.units * shape_.lanes + unit % shape_.lanes;
      const auto cell = [&](Int row) -> std::int32_t& { return lane[row * shape_.group_width]; };
      cell(kScaleRow) = std::bit_cast<std::int32_t>(scales.values<float>()[column]);
      cell(kZeroRow) = (bytes_of(zeros)[column] ^ flip) - middle;
      for (Int row = 0; row < std::ssize(levels); ++row) {
        cell(kSumRow) += levels[row];
        cell(kFirstWeightRow + row / kWordBytes) |= (levels[row] & 0xFF) << (row % kWordBytes * 8);
      }
    }
    to[shape_.groups * group_words_] = can_negate ? 1 : 0;
  }

  simd::RecurrentShape shape_;
  Int words_;  // of a column's weights
  Int group_words_;
  Int level_stride_;
  Int part_bytes_;
  Int threads_;
  WeightCache::Block packed_;
  GateProducts products_{};
};

std::optional<Kernel> quantized_lstm(const QuantizedLstm& primitive, const Request& request) {
  const std::optional<simd::Cell> cell = simd::Cell::of(primitive.lstm);
  if (!cell || request.constant(Recurrence::kRecurrent) == nullptr ||
      request.constant(QuantizedLstm::kScales) == nullptr || request.constant(QuantizedLstm::kZeros) == nullptr) {
    return std::nullopt;
  }
  return recurrent_kernel(simd::kernel_name(QuantizedLstm::kName), *cell, std::make_shared<ByteWeights>(request),
                          request);
}

}  // namespace

void add_lstm(KernelTable& table) { table.add(quantized_lstm); }

}  // namespace flatrun::kernels::cpu::dynamic
