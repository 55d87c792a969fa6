#include "ops/primitives/block_quantization.h"

#include "graph/base/check.h"

namespace flatrun::ops {

Int BlockFormat::check(const TensorType& codes, const TensorType& scales, const TensorType& zeros) const {
  require(bits == 2 || bits == 4 || bits == 8, "codes must have 2, 4 or 8 bits, found {}", bits);
  require(block_size > 0 && depth >= 0, "cannot cut rows of {} into blocks of {}", depth, block_size);
  require(code_book.empty() || (bits == 4 && code_book.size() == 16),
          "a code book must have 16 entries for codes of 4 bits, found {} for {}", code_book.size(), bits);
  const Int bytes = ceil_divide(depth, 8 / bits);
  const bool are_bytes = codes.dtype == DType::kUInt8 || (codes.dtype == DType::kInt8 && bits == 8);
  require(are_bytes && codes.shape.size() == 2 && codes.shape[1] >= bytes,
          "the codes must be a uint8 matrix with at least {} bytes in a row, found {}", bytes, codes);
  const auto check_parameter = [&](const TensorType& type, std::string_view what) {
    require_type(type, {DType::kFloat32, type.shape.empty() ? Shape{} : Shape{codes.shape[0], blocks()}}, what);
  };
  check_parameter(scales, "the scales");
  check_parameter(zeros, "the zero points");
  return codes.shape[0];
}

TensorType DequantizeBlocks::infer(const Types& inputs) const {
  return {DType::kFloat32, {format.check(inputs.at(0), inputs.at(1), inputs.at(2)), format.depth}};
}

TensorType BlockProduct::infer(const Types& inputs) const {
  const std::size_t count = 4 + static_cast<int>(epilogue.bias) + static_cast<int>(epilogue.residual);
  require(inputs.size() == count, "expected {} inputs, found {}", count, inputs.size());
  const Int columns = format.check(inputs[1], inputs[count - 2], inputs[count - 1]);
  TensorType result = inputs[0];
  require(result.dtype == DType::kFloat32 && !result.shape.empty() && result.shape.back() == format.depth,
          "the input must be float32[..., {}], found {}", format.depth, result);
  result.shape.back() = columns;
  return epilogue.check(inputs, result);
}

TensorType GatherBlocks::infer(const Types& inputs) const {
  require_type(inputs.at(0), {DType::kInt64, inputs.at(0).shape}, "the indices");
  format.check(inputs.at(1), inputs.at(2), inputs.at(3));
  return {DType::kFloat32, join(inputs[0].shape, {format.depth})};
}

}  // namespace flatrun::ops
