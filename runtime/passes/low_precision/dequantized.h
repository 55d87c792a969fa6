// Finding the integers behind a float value. A rule that reads them leaves the Dequantize unused, so a value with
// several readers is never made as floats unless one of them needs floats.
#pragma once

#include <optional>

#include "ops/expr/quantization.h"
#include "ops/primitives/byte_layers.h"

namespace flatrun::runtime::passes {

// The operands of a Dequantize.
ops::Quantized parts_of(ops::Value dequantized);

bool is_per_tensor(const ops::Quantized& x);

ops::Quantized transposed(const ops::Quantized& x, const Ints& permutation);

// If x is dequantised, or is bytes cast to float32, and has since only been moved: its integers, moved like x.
std::optional<ops::Quantized> integers_of(ops::Value x);

struct ByteForm {
  bool operator==(const ByteForm&) const = default;

  DType dtype;
  ops::ByteGrid grid;
};

// The form of those integers, if they have one moderate scale and one zero point that are known. It emits nothing.
std::optional<ByteForm> form_behind(ops::Value x);

// Those integers, for an x that has such a form.
ops::Value bytes_behind(ops::Value x);

// The form of y, if a Quantize makes it with such a scale and zero point.
std::optional<ByteForm> quantized_form(ops::Value y);

// Dequantises bytes that are on this grid.
ops::Value dequantize(ops::Value bytes, ops::ByteGrid grid);

}  // namespace flatrun::runtime::passes
