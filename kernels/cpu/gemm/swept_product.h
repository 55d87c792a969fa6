#pragma once

#include "kernels/cpu/gemm/epilogue.h"
#include "kernels/cpu/gemm/packed_weights.h"
#include "kernels/cpu/gemm/sweep.h"

namespace flatrun::kernels::cpu::simd {

// A MatMul of a few rows with weights that come from memory. Each thread sweeps a share of the panels.
class SweptProduct {
 public:
  static bool suits(Int rows, Int depth, Int columns);

  // The weights must not be in pairs.
  SweptProduct(const ops::MatMul& primitive, const Request& request, PackedWeights weights);

  void operator()(const Context& context) const;

 private:
  void run(const Buffers& data, Range panels) const;

  Tiles tiles_ = Tiles::best();
  PackedWeights weights_;
  ops::Epilogue epilogue_;
  Activation activation_;
  float scale_;
  Segment row_;
  Int rows_;
  SweepPanels sweep_;
  Int result_stride_;  // also the residual's
  Panels panels_;
  Int full_panels_;  // they come first
};

}  // namespace flatrun::kernels::cpu::simd
