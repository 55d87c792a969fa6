#include "ops/primitives/packing.h"

#include <cstdint>

#include "tests/primitives/case.h"

namespace flatrun::test {
namespace {

using ops::Unpack;

Input bytes(const Shape& shape) { return integers(DType::kUInt8, shape, 0, 255); }

Tensors looked_up(Unpack unpack, const Tensors& inputs) {
  const Int rows = inputs[0].shape()[0];
  const Int row_bytes = inputs[0].shape()[1];
  const Tensor table = inputs[1].to(DType::kFloat64);
  std::vector<double> numbers;
  for (Int row = 0; row < rows; ++row) {
    for (Int bit = 0; bit < unpack.count * unpack.bits; bit += unpack.bits) {
      const int byte = inputs[0].values<std::uint8_t>()[row * row_bytes + bit / 8];
      numbers.push_back(table.values<double>()[(byte >> bit % 8) % (1 << unpack.bits)]);
    }
  }
  return {tensor(inputs[1].dtype(), {rows, unpack.count}, numbers)};
}

CASES("low bits first") {
  cases.add(Unpack{2, 5}, {tensor(DType::kUInt8, {1, 2}, {0b10'00'11'01, 0b11'11'11'10}), f32({4}, {0, 1, -2, -1})},
            {.expected = {f32({1, 5}, {1, -1, 0, -2, -2})}});
}

CASES("rows that end anywhere") {
  for (const int bits : {2, 4, 8}) {
    for (const DType dtype : {DType::kInt8, DType::kBFloat16, DType::kFloat32}) {
      for (const Shape& shape : {Shape{1, 70001}, Shape{2999, 27}, Shape{3, 8}, Shape{5, 1}}) {
        const Unpack unpack{bits, shape[1]};
        cases.add(unpack, {bytes({shape[0], shape[1] * bits / 8 + 2}), any_values(dtype, {1 << bits})},
                  {.reference = [=](const Tensors& inputs) { return looked_up(unpack, inputs); }});
      }
    }
  }
}

CASES("bad codes") {
  cases.add(Unpack{3, 1}, {bytes({1, 1}), floats({8})}, {.error = "2, 4 or 8 bits"});
  cases.add(Unpack{4, 5}, {bytes({1, 2}), floats({16})}, {.error = "do not hold 5 codes"});
  cases.add(Unpack{4, 2}, {bytes({1, 2}), floats({15})}, {.error = "the table"});
  cases.add(Unpack{4, 2}, {floats({1, 2}), floats({16})}, {.error = "a matrix of uint8"});
}

}  // namespace
}  // namespace flatrun::test
