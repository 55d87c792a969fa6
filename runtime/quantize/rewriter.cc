#include "runtime/quantize/rewriter.h"

#include <algorithm>
#include <cmath>

#include "graph/tensor/dtype.h"
#include "ops/quantized_nodes.h"
#include "runtime/quantize/eight_bits.h"

namespace flatrun::runtime::quantize {
namespace {

// Whether rounding cost no more than float16's precision does, so that nothing overflowed, and little underflowed.
bool is_faithful(const Tensor& exact, const Tensor& rounded) {
  const Tensor before = exact.to(DType::kFloat32);
  const Tensor after = rounded.to(DType::kFloat32);
  double errors = 0;
  double squares = 0;
  for (const float* found = after.values<float>().data(); const double value : before.values<float>()) {
    const double error = *found++ - value;
    errors += error * error;
    squares += value * value;
  }
  return errors <= 1e-6 * squares;
}

}  // namespace

bool is_moderate(const Weight& weight) {
  const Tensor floats = weight.value->load().to(DType::kFloat32);
  note_work(weight.size());
  return std::ranges::all_of(floats.values<float>(), [](float value) { return std::abs(value) < 1e12F; });
}

void Rewriter::store_in_bytes(const Weight& weight, const std::string& activations) {
  const ChannelBytes bytes = round_to_eight_bits(weight, job_.threads());
  const graph::TensorId codes = add_part(weight, "q", bytes.codes);
  replace(weight,
          ops::dequantize_channels_node(codes, add_part(weight, "s", bytes.scales), weight.axis, weight.dtype()),
          /*is_transposed=*/false);
  report(weight, "int8", activations);
}

void Rewriter::store_in_byte_blocks(const Weight& weight) {
  constexpr int kMiddle = 128;
  const ChannelBytes bytes = round_to_eight_bits(weight, job_.threads());
  const Int rows = weight.channels();
  const Int depth = weight.depth();
  Tensor codes(DType::kUInt8, {rows, ceil_divide(depth, kBlockSize) * kBlockSize});
  const std::span signed_codes = bytes.codes.values<std::int8_t>();
  std::uint8_t* code = codes.values<std::uint8_t>().data();
  for (Int row = 0, padded = codes.shape()[1]; row < rows; ++row) {
    note_work(depth);
    for (Int k = 0; k < padded; ++k) {
      *code++ = kMiddle + (k < depth ? signed_codes[weight.axis == 0 ? row * depth + k : k * rows + row] : 0);
    }
  }
  const ops::StoredBlocks stored{.codes = add_part(weight, "q", codes),
                                 .scales = add_part(weight, "s", bytes.scales.reshaped({rows, 1})),
                                 .bits = 8,
                                 .block_size = kBlockSize,
                                 .depth = depth};
  replace(weight, ops::dequantize_blocks_node(stored, weight.dtype()), weight.axis == 1);
  report(weight, "int8", weight.products.empty() ? "" : "in blocks");
}

void Rewriter::store_in_four_bits(const Weight& weight, const FourBitBlocks& blocks) {
  const ops::StoredBlocks stored{.codes = add_part(weight, "q", blocks.codes),
                                 .scales = add_part(weight, "s", blocks.scales),
                                 .zeros = add_part(weight, "z", blocks.zeros),
                                 .bits = 4,
                                 .block_size = kBlockSize,
                                 .depth = weight.depth()};
  replace(weight, ops::dequantize_blocks_node(stored, weight.dtype()), weight.axis == 1);
  report(weight, "int4", weight.products.empty() ? "" : "in blocks");
}

void Rewriter::store_in_float16(const Weight& weight) {
  const Tensor exact = weight.value->load();
  const Tensor halves = exact.to(DType::kFloat16);
  if (is_half(exact.dtype()) || !is_faithful(exact, halves)) return keep(weight);
  replace(weight, ops::widen_node(add_part(weight, "h", halves), weight.dtype()), /*is_transposed=*/false);
  report(weight, "float16", "");
}

void Rewriter::keep(const Weight& weight) { report(weight, to_string(weight.dtype()), ""); }

graph::TensorId Rewriter::add_part(const Weight& weight, const std::string& suffix, const Tensor& value) {
  return editor.add_constant(weight.holders[0].tensor, suffix, value);
}

void Rewriter::replace(const Weight& weight, const graph::Node& restore, bool is_transposed) {
  for (const Weight::Holder& holder : weight.holders) {
    graph::Pipeline pipeline{restore};
    if (is_transposed != holder.is_transposed) pipeline.push_back(ops::transpose_node());
    editor.replace(holder.tensor, pipeline);
  }
  has_changed = true;
}

void Rewriter::report(const Weight& weight, std::string_view format, const std::string& activations) {
  reports.push_back(
      {job_.graph().variable(weight.holders[0].tensor).name, weight.size(), std::string(format), activations});
}

}  // namespace flatrun::runtime::quantize
