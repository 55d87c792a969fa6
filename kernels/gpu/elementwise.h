#pragma once

#include "kernels/gpu/call.h"
#include "ops/primitives/layers.h"

namespace flatrun::kernels::gpu {

// Finishes a product that is in output 0, with the parts of its epilogue that were not `fused` into it.
class EpilogueCall {
 public:
  EpilogueCall(const ops::Epilogue& epilogue, const ops::Epilogue& fused, const TensorType& result);

  void operator()(const Context& context) const;

  // Null if the epilogue has none.
  const void* bias(const Context& context) const;
  const void* residual(const Context& context) const;

 private:
  ops::Epilogue epilogue_;
  Call chain_;
};

}  // namespace flatrun::kernels::gpu
