#pragma once

#include <memory>

#include "kernels/cpu/blocks/layout.h"
#include "kernels/kernel.h"
#include "ops/primitives/block_quantization.h"

namespace flatrun::kernels::cpu::blocks {

struct PackedBlocks {
  const std::byte* panel(Int index) const {
    return static_cast<const std::byte*>(panels.get()) + index * layout->panel_bytes();
  }

  std::shared_ptr<const Layout> layout;
  std::shared_ptr<const void> panels;
};

// The inputs of a BlockProduct or a GatherBlocks that make its matrix: codes, scales and zero points.
std::vector<int> matrix_inputs(const Request& request);

bool can_pack(const ops::BlockFormat& format, const Request& request);

// Once for the model, even if nodes reach the stored tensors through different reshapes.
PackedBlocks pack_blocks(const ops::BlockFormat& format, const Request& request, Int panel_width);

}  // namespace flatrun::kernels::cpu::blocks
