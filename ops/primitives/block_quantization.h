#pragma once

#include "ops/primitives/layers.h"

namespace flatrun::ops {

struct DequantizeBlocks {
  static constexpr std::string_view kName = "dequantize_blocks";
};

struct BlockProduct {
  static constexpr std::string_view kName = "block_product";
};

}  // namespace flatrun::ops
