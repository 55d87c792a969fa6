// The ops of com.microsoft whose weights are quantised in blocks.
#include "ops/expr/block_quantization.h"

#include <algorithm>
#include <optional>

#include "ops/expr/packing.h"
#include "ops/onnx/narrow_types.h"
#include "ops/onnx/operands.h"
#include "ops/primitives/quantization.h"

namespace flatrun::ops::onnx {
namespace {

constexpr DType kFloat = DType::kFloat32;

int bits_attr(const Call& op) {
  const Int bits = op.int_attr("bits", 4);
  require_supported(bits == 2 || bits == 4 || bits == 8, "the weights must have 2, 4 or 8 bits, found {}", bits);
  return static_cast<int>(bits);
}

Int positive_attr(const Call& op, std::string_view name) {
  const Int value = op.int_attr(name);
  require(value > 0, "{} must be positive, found {}", name, value);
  return value;
}

// Exporters give these inputs in several shapes, so only the count is checked.
Value shaped(Value x, const Shape& shape, std::string_view name) {
  require(x.size() == element_count(shape), "the input {} must have the {} elements of {}, found {}", name,
          element_count(shape), shape, x.type());
  return reshape(x, shape);
}

Value middle_code(const Call& op, int bits) { return scalar(op.program(), DType::kUInt8, 1 << (bits - 1)); }

// The terms in an order that makes whole blocks of them, if the groups are known and of that size.
std::optional<Ints> order_into_blocks(Value groups, Int block_size) {
  if (!groups.is_constant()) return std::nullopt;
  const Ints group_of = groups.read_ints();
  Ints order = axis_range(0, groups.size());
  std::ranges::stable_sort(order, {}, [&](Int term) { return group_of[term]; });
  for (Int i = 0; const Int term : order) {
    if (group_of[term] != i++ / block_size) return std::nullopt;
  }
  return order;
}

// `groups` says which block's scale and zero point each term has.
Value multiply_regrouped(Value x, BlockQuantized weights, Value groups) {
  weights.codes = unpack_bits(weights.codes, std::exchange(weights.bits, 8), weights.depth);
  if (const std::optional<Ints> order = order_into_blocks(groups, weights.block_size)) {
    const Value terms = int64s(x.program(), *order);
    weights.codes = gather(weights.codes, terms, 1);
    x = gather(x, terms, -1);
  } else {
    weights.scales = gather(weights.scales, groups, 1);
    if (weights.zeros.rank() > 0) weights.zeros = gather(weights.zeros, groups, 1);
    weights.block_size = 1;
  }
  return matmul(x, transposed(dequantize_blocks(weights)));
}

BlockQuantized nbits_weights(const Call& op, BlockQuantized weights, Int columns) {
  const Int blocks = ceil_divide(weights.depth, weights.block_size);
  const auto bytes_for = [&](Int codes) { return ceil_divide(codes, 8 / weights.bits); };
  require_supported(weights.block_size % (8 / weights.bits) == 0, "blocks of {} codes of {} bits are not whole bytes",
                    weights.block_size, weights.bits);
  require(op.input(1).dtype() == DType::kUInt8, "the input B must be uint8, found {}", op.input(1).type());
  require_float(op.input(2).type(), "the input scales");
  weights.codes = as_matrix(shaped(op.input(1), {columns, blocks, bytes_for(weights.block_size)}, "B"), 1);
  weights.scales = shaped(op.input(2), {columns, blocks}, "scales");
  if (!op.has_input(3)) {
    weights.zeros = middle_code(op, weights.bits);
  } else if (is_float(op.input(3).dtype())) {
    weights.zeros = shaped(op.input(3), {columns, blocks}, "zero_points");
  } else {
    weights.zeros = unpack_bits(shaped(op.input(3), {columns, bytes_for(blocks)}, "zero_points"), weights.bits, blocks);
  }
  return weights;
}

Value left_factor(const Call& op, Int depth) {
  const Value x = op.input(0);
  require(is_float(x.dtype()) && x.rank() > 0 && x.extent(-1) == depth,
          "the input A must be floats of shape [..., {}], found {}", depth, x.type());
  return cast(x, kFloat);
}

Value matmul_nbits(const Call& op) {
  require_supported(!op.flag("weight_prepacked"), "weights that are prepacked for a GPU are not supported");
  const BlockQuantized format{.bits = bits_attr(op),
                              .block_size = positive_attr(op, "block_size"),
                              .depth = positive_attr(op, "K"),
                              .allows_byte_activations = op.int_attr("accuracy_level", 0) == 4};
  const Int columns = positive_attr(op, "N");
  const Value x = left_factor(op, format.depth);
  Value y;
  if (op.input(1).size() == 0) {  // stands for a projection that is left out
    y = full(op.program(), {kFloat, join({x.shape().begin(), x.shape().end() - 1}, {columns})}, 0);
  } else if (op.has_input(4)) {
    // It may be padded to whole blocks.
    require(op.input(4).rank() == 1 && op.input(4).size() >= format.depth,
            "the input g_idx must have shape [{}], found {}", format.depth, op.input(4).shape());
    y = multiply_regrouped(x, nbits_weights(op, format, columns), as_indices(slice(op.input(4), 0, 0, format.depth)));
  } else {
    y = matmul(x, transposed(dequantize_blocks(nbits_weights(op, format, columns))));
  }
  return cast(plus_optional_bias(op, 5, y), op.input(0).dtype());
}

// The 4-bit floats and the normal quantiles of QLoRA (Dettmers et al., 2023), scaled to a largest magnitude of 1.
std::vector<float> bnb4_code_book(Int type) {
  require(type == 0 || type == 1, "quant_type must be 0 for FP4 or 1 for NF4, found {}", type);
  if (type == 1) {
    return {-1.F,       -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0.F,
            0.0795803F, 0.1609302F,  0.2461123F,   0.33791524F, 0.44070983F,  0.562617F,    0.72295684F,   1.F};
  }
  std::vector<float> book;
  for (const float largest : {12.F, -12.F}) {
    for (const float magnitude : {0.F, 0.0625F, 8.F, 12.F, 4.F, 6.F, 2.F, 3.F}) book.push_back(magnitude / largest);
  }
  return book;
}

Value matmul_bnb4(const Call& op) {
  op.ignore("training_mode");
  const Int depth = positive_attr(op, "K");
  const Int columns = positive_attr(op, "N");
  const Int block_size = positive_attr(op, "block_size");
  const bool transposes = op.flag("transB", true);
  require(op.input(1).dtype() == DType::kUInt8, "the input B must be uint8, found {}", op.input(1).type());
  require_float(op.input(2).type(), "the input absmax");
  // Blocks run on from row to row. Unless each row starts with one, the whole matrix counts as a single row.
  const bool has_rows = depth % block_size == 0 && depth % 2 == 0;
  const Int rows = has_rows ? columns : 1;
  const Int length = has_rows ? depth : checked_multiply(columns, depth);
  const Value high_first = shaped(op.input(1), {rows, ceil_divide(length, 2)}, "B");
  const Value weights = reshape(
      dequantize_blocks({binary(BinaryOp::kShiftRight, high_first, 4) | binary(BinaryOp::kShiftLeft, high_first, 4),
                         shaped(op.input(2), {rows, ceil_divide(length, block_size)}, "absmax"),
                         scalar(op.program(), kFloat, 0), 4, block_size, length, false,
                         bnb4_code_book(op.int_attr("quant_type"))}),
      {columns, depth});
  const Value y = matmul(left_factor(op, transposes ? depth : columns), transposes ? transposed(weights) : weights);
  return cast(y, op.input(0).dtype());
}

// For numbers that are packed along the last axis.
Value unpacked(Value bytes, int bits, Int count) {
  return reshape(unpack_bits(as_matrix(bytes, -1), bits, count),
                 join({bytes.shape().begin(), bytes.shape().end() - 1}, {count}));
}

Value dequantized_table(const Call& op) {
  Value data = op.input(0);
  const Value scales = op.input(2);
  const Int axis = data.axis(op.int_attr("quantize_axis", 1));
  require_supported(is_byte(data.dtype()), "the data must be integers of up to 8 bits, found {}", data.type());
  require_float(scales.type(), "the input scales");
  const bool is_packed = narrow_input_type(op) == nullptr && data.dtype() == DType::kUInt8;
  op.ignore("bits");
  int bits = is_packed ? bits_attr(op) : 8;
  const Int block_size = positive_attr(op, "block_size");

  Shape shape = data.shape();
  shape.back() *= 8 / bits;
  Shape blocks = shape;
  blocks[axis] = ceil_divide(shape[axis], block_size);
  require(scales.shape() == blocks, "blocks of {} along axis {} of {} need scales of shape {}, found {}", block_size,
          axis, shape, blocks, scales.shape());
  Value zeros = is_packed ? middle_code(op, bits) : scalar(op.program(), data.dtype(), 0);
  if (op.has_input(3)) {
    Shape stored = blocks;
    stored.back() = ceil_divide(blocks.back(), 8 / bits);
    require_type(op.input(3).type(), {data.dtype(), stored}, "the input zero_points");
    zeros = bits == 8 ? op.input(3) : unpacked(op.input(3), bits, blocks.back());
  }
  if (axis != data.rank() - 1 && bits < 8) data = unpacked(data, std::exchange(bits, 8), shape.back());

  const auto as_rows = [&](Value x) { return x.rank() == 0 ? x : as_matrix(move_axis(x, axis, -1), -1); };
  const Value rows = dequantize_blocks({as_rows(data), as_rows(scales), as_rows(zeros), bits, block_size, shape[axis]});
  return move_axis(reshape(rows, pick(shape, join(other_axes({axis}, data.rank()), {axis}))), -1, axis);
}

// An index that is out of range gives zeros.
Value gather_block_quantized(const Call& op) {
  const Value table = dequantized_table(op);
  const Int axis = table.axis(op.int_attr("gather_axis", 0));
  const Value indices = as_indices(op.input(1));
  const Value is_inside = (indices >= -table.extent(axis)) & (indices < table.extent(axis));
  const Value rows = gather(table, where(is_inside, indices, 0), axis, Negatives::kWrap);
  const Value y = where(reshape(is_inside, join(indices.shape(), Shape(table.rank() - axis - 1, 1))), rows, 0);
  return cast(y, op.input(2).dtype());
}

}  // namespace

void add_block_quantization(Ops& ops) {
  ops.add("com.microsoft.GatherBlockQuantized", gather_block_quantized);
  ops.add("com.microsoft.MatMulBnb4", matmul_bnb4);
  ops.add("com.microsoft.MatMulNBits", matmul_nbits);
}

}  // namespace flatrun::ops::onnx
