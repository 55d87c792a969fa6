#pragma once

#include <vector>

#include "kernels/cpu/blocks/decoding.h"
#include "kernels/cpu/blocks/microkernel.h"
#include "kernels/cpu/blocks/packing.h"
#include "kernels/cpu/blocks/sweep.h"
#include "kernels/cpu/gemm/epilogue.h"

namespace flatrun::kernels::cpu::blocks {

// A BlockProduct on packed weights. Its threads each take some rows and panels, and multiply them in one of three ways:
// - Where x may be rounded to bytes, in integers: in tiles, or in a sweep if the rows are few.
// - For a few rows of floats, in a sweep, with several bytes for each float.
// - For more, by dequantising a piece of a panel at a time for the float32 microkernel.
class Product {
 public:
  Product(const ops::BlockProduct& primitive, const Request& request, Int result_stride);

  std::string name() const { return decoder_.kernel_name(takes_bytes_ ? "block_product_int8" : "block_product"); }
  std::size_t scratch_bytes() const { return split_.tasks() * task_bytes_; }

  void run(const simd::Buffers& data, const Context& context) const;

 private:
  // A block of rows, and the panels and scratch memory of its task.
  struct Part {
    simd::Buffers data;  // from the first of the rows on
    Int rows;
    simd::Range panels;
    float* parameters;
    std::byte* weights;
    ByteGroup* groups;
  };

  const Layout& layout() const { return *weights_.layout; }
  simd::Range columns_of(simd::Range panels) const;
  simd::Finish finish_of(const Part& part, simd::Range pass, Int column) const;
  simd::Stretch stretch_of(Int panel, simd::Range pass) const;

  void cut_work(int threads);
  void run_task(const simd::Buffers& data, Int task, std::byte* scratch) const;
  void run_block(Part part, Pace& pace) const;
  Int tiled_rows(const Part& part) const;
  void start_streams(simd::Range panels) const;
  bool round_to_bytes(const Part& part, Pace& pace) const;
  void multiply_bytes(const Part& part, Pace& pace) const;
  void multiply_byte_tiles(const Part& part, Pace& pace) const;
  void multiply_dequantized(const Part& part, Pace& pace) const;

  Decoder decoder_ = Decoder::best();
  ToBytes to_bytes_ = best_to_bytes();
  simd::Tiles float_tiles_ = simd::Tiles::best();
  PackedBlocks weights_;
  Microkernels kernels_;
  SweepPanels sweep_;
  bool takes_bytes_;
  Rounding rounding_;
  Int depth_;
  Int columns_;
  Int rows_;
  Int result_stride_;  // also the residual's
  simd::Activation activation_;

  std::vector<simd::Range> passes_;  // of groups, few enough that what is decoded of them stays in cache
  Int row_unit_ = 0;
  Int panel_unit_ = 0;  // how many panels a microkernel takes at once
  Int block_rows_ = 0;
  simd::Split split_;
  std::size_t parameter_bytes_ = 0;
  std::size_t weight_bytes_ = 0;
  std::size_t task_bytes_ = 0;
};

}  // namespace flatrun::kernels::cpu::blocks
