// What convolution and matmul share: an epilogue, and weights in a layout of oneDNN's choice.
#pragma once

#include <optional>

#include "kernels/cpu/onednn/operation.h"
#include "ops/primitives/layers.h"

namespace flatrun::kernels::cpu::onednn {

// For all of the epilogue but the activation. Empty if oneDNN cannot do that.
std::optional<dnnl::primitive_attr> product_attributes(const ops::Epilogue& epilogue, double scale = 1);

// `weights` is how input 1 lies in memory. If the primitive wants another layout, constant weights are packed now,
// and others on each run.
Kernel product_kernel(const dnnl::primitive_desc_base& description, int tasks, const Layout& weights,
                      const ops::Digest& attributes, const ops::Epilogue& epilogue, const Request& request);

}  // namespace flatrun::kernels::cpu::onednn
