// A matrix [rows, depth] that is stored as codes of a few bits, with a scale and a zero point for each block of a row.
#pragma once

#include <vector>

#include "ops/primitives/indexing.h"
#include "ops/primitives/layers.h"

namespace flatrun::ops {

// An element is (code - zero point) * scale. The matrix is three inputs of a primitive:
//   codes    uint8 [rows, bytes], where a byte's low bits come first, and a row may be padded. For 8 bits, also int8
//   scales   float32 [rows, blocks], or a scalar
//   zeros    the same
struct BlockFormat {
  static constexpr Int kShortestPackedBlock = 16;

  int bits = 4;
  Int block_size = 32;
  Int depth = 0;
  std::vector<float> code_book;  // empty, or the number that each 4-bit code stands for

  Int blocks() const { return ceil_divide(depth, block_size); }
  // Whether the tuned kernels can keep such a matrix packed.
  bool is_packable() const { return depth > 0 && (block_size % kShortestPackedBlock == 0 || block_size >= depth); }

  // Returns the number of rows.
  Int check(const TensorType& codes, const TensorType& scales, const TensorType& zeros) const;
};

// The matrix as float32. Inputs: codes, scales, zeros.
struct DequantizeBlocks {
  static constexpr std::string_view kName = "dequantize_blocks";
  static constexpr bool kNeverFolded = true;  // as Dequantize
  BlockFormat format;
  bool allows_byte_activations = false;  // for the BlockProduct that it may become

  TensorType infer(const Types& inputs) const;
};

// float32 x [..., depth] times the transposed matrix. Inputs: x, codes, the epilogue's, scales, zeros.
struct BlockProduct {
  static constexpr std::string_view kName = "block_product";
  BlockFormat format;
  // Whether a kernel may round x to 8 bits, with a scale for each block or for each part of one.
  bool allows_byte_activations = false;
  Epilogue epilogue;

  TensorType infer(const Types& inputs) const;
};

// Rows of the matrix, as float32. Inputs: indices as for Gather, codes, scales, zeros.
struct GatherBlocks {
  static constexpr std::string_view kName = "gather_blocks";
  BlockFormat format;
  Negatives negatives = Negatives::kFail;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
