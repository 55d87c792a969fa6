#include "ops/quantized_nodes.h"

#include <utility>

#include "graph/tensor/dtype.h"

namespace flatrun::ops {
namespace {

graph::Node onnx_node(const std::string& op, std::vector<graph::TensorId> inputs,
                      std::vector<graph::Attribute> attributes) {
  constexpr int kStandardOpset = 23;
  return {.op = op,
          .dialect = graph::Dialect::kOnnx,
          .opset = op.starts_with("onnx.") ? kStandardOpset : 1,
          .inputs = std::move(inputs),
          .attributes = std::move(attributes)};
}

Int onnx_code_of_float(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
      return 1;
    case DType::kFloat16:
      return 10;
    case DType::kFloat64:
      return 11;
    case DType::kBFloat16:
      return 16;
    default:
      fail_on_dtype(dtype);
  }
}

}  // namespace

graph::Node widen_node(graph::TensorId halves, DType dtype) {
  return onnx_node("onnx.Cast", {halves}, {{"to", {onnx_code_of_float(dtype)}}});
}

graph::Node transpose_node() { return onnx_node("onnx.Transpose", {}, {}); }

graph::Node round_to_bytes_node(std::optional<ByteGrid> grid) {
  graph::Node node = onnx_node("flatrun.RoundToBytes", {}, {});
  if (grid) node.attributes = {{.name = "scale", .floats = {grid->scale}}, {"zero_point", {grid->zero}}};
  return node;
}

graph::Node dequantize_channels_node(graph::TensorId codes, graph::TensorId scales, Int axis, DType dtype) {
  return onnx_node("onnx.DequantizeLinear", {codes, scales},
                   {{"axis", {axis}}, {"output_dtype", {onnx_code_of_float(dtype)}}});
}

graph::Node dequantize_blocks_node(const StoredBlocks& blocks, DType dtype) {
  return onnx_node("flatrun.DequantizeBlocks", {blocks.codes, blocks.scales, blocks.zeros},
                   {{"bits", {blocks.bits}},
                    {"block_size", {blocks.block_size}},
                    {"depth", {blocks.depth}},
                    {"output_dtype", {onnx_code_of_float(dtype)}}});
}

}  // namespace flatrun::ops
