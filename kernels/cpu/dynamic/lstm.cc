// An LSTM whose recurrent weights stay 8-bit, so that four times as many of them stay in cache from step to step.
#include <algorithm>
#include <bit>

#include "kernels/cpu/dynamic/gate_products.h"
#include "kernels/cpu/quantized/kernels.h"
#include "kernels/cpu/recurrent/steps.h"
#include "kernels/weight_cache.h"
#include "ops/primitives/dynamic_quantization.h"

namespace flatrun::kernels::cpu::dynamic {
namespace {

using ops::QuantizedLstm;
using ops::Recurrence;

constexpr Int kCacheLine = 64;

// In the groups of gate_products.h.
class ByteWeights final : public simd::RecurrentWeights {
 public:
  explicit ByteWeights(const Request& request)
      : shape_(request),
        words_(ceil_divide(shape_.units, kWordBytes)),
        group_words_((kFirstWeightRow + words_) * shape_.group_width),
        padded_units_(shape_.groups * shape_.lanes),
        part_bytes_(ceil_divide(shape_.batch * (Int{sizeof(QuantizedRow)} + 2 * padded_units_), kCacheLine) *
                    kCacheLine),
        threads_(request.threads) {
    const ops::Constant& scales = *request.constant(QuantizedLstm::kScales);
    const ops::Constant& zeros = *request.constant(QuantizedLstm::kZeros);
    packed_ = request.weights->packed(*request.constant(Recurrence::kRecurrent),
                                      ops::digest_of(QuantizedLstm::kName, shape_.lanes, scales.digest, zeros.digest),
                                      shape_.groups * group_words_ * kWordBytes, [&](const Tensor& value, void* to) {
                                        pack(value, scales.load(), zeros.load(), static_cast<std::int32_t*>(to));
                                      });
  }

  std::vector<int> absorbed_inputs() const override {
    return {Recurrence::kRecurrent, QuantizedLstm::kScales, QuantizedLstm::kZeros};
  }

  // Each thread quantises h for itself, which is quicker than waiting for another.
  std::size_t scratch_bytes() const override { return threads_ * part_bytes_; }

  void multiply(const Task& task) const override {
    const Int samples = task.samples.size();
    auto* rows = reinterpret_cast<QuantizedRow*>(task.scratch + task.part * part_bytes_);
    auto* bytes = reinterpret_cast<Byte*>(rows + samples);
    for (Int i = 0; i < samples; ++i, bytes += 2 * padded_units_) {
      rows[i] = {bytes, bytes + padded_units_};
      products_.quantize(task.hidden + (task.samples.begin + i) * shape_.units, shape_.units, rows[i]);
    }
    float* products = task.products + task.samples.begin * shape_.row_width();
    for (Int i = 0; i < task.groups.size(); ++i) {
      const Int group = task.group(i);
      products_.multiply({rows, samples, words_, static_cast<const std::int32_t*>(packed_.get()) + group * group_words_,
                          products + group * shape_.group_width, shape_.row_width()});
    }
  }

 private:
  void pack(const Tensor& weights, const Tensor& scales, const Tensor& zeros, std::int32_t* to) const {
    // Moving uint8 to the range of int8 changes no difference.
    const auto as_signed = [flip = flip_of(weights.dtype())](Byte level) { return (level ^ flip) - 128; };
    const Int columns = kGates * shape_.units;
    std::fill_n(to, shape_.groups * group_words_, 0);
    for (Int column = 0; column < columns; ++column, note_work(4 * shape_.units)) {
      const Int unit = column % shape_.units;
      std::int32_t* lane =
          to + unit / shape_.lanes * group_words_ + column / shape_.units * shape_.lanes + unit % shape_.lanes;
      const auto cell = [&, stride = shape_.group_width](Int row) -> std::int32_t& { return lane[row * stride]; };
      cell(kScaleRow) = std::bit_cast<std::int32_t>(scales.values<float>()[column]);
      cell(kZeroRow) = as_signed(static_cast<const Byte*>(zeros.data())[column]);
      const Byte* from = static_cast<const Byte*>(weights.data()) + column;
      for (Int row = 0; row < shape_.units; ++row) {
        const int weight = as_signed(from[row * columns]);
        cell(kSumRow) += weight;
        cell(kFirstWeightRow + row / kWordBytes) |= (weight & 0xFF) << (row % kWordBytes * 8);
      }
    }
  }

  GateProducts products_ = GateProducts::best();
  simd::RecurrentShape shape_;
  Int words_;  // of a column's weights
  Int group_words_;
  Int padded_units_;
  Int part_bytes_;
  Int threads_;
  WeightCache::Block packed_;
};

std::optional<Kernel> quantized_lstm(const QuantizedLstm& primitive, const Request& request) {
  const std::optional<simd::Cell> cell = simd::Cell::of(primitive.lstm);
  if (!cell || request.constant(Recurrence::kRecurrent) == nullptr ||
      request.constant(QuantizedLstm::kScales) == nullptr || request.constant(QuantizedLstm::kZeros) == nullptr) {
    return std::nullopt;
  }
  return recurrent_kernel(quantized::kernel_name(QuantizedLstm::kName), *cell, std::make_shared<ByteWeights>(request),
                          request);
}

}  // namespace

void add_lstm(KernelTable& table) { table.add(quantized_lstm); }

}  // namespace flatrun::kernels::cpu::dynamic
