#pragma once

#include <vector>

#include "kernels/cpu/gemm/panels.h"
#include "kernels/cpu/quantized/activations.h"

namespace flatrun::kernels::cpu::quantized {

// The right factor of a product, signed, in panels of words, packed once for the model. Each of the image's runs is
// padded with zeros to whole words.
class Weights {
 public:
  Weights(const Request& request, const Image& image, const Tiles& tiles);

  const simd::Panels& panels() const { return panels_; }
  Int words() const { return words_; }  // of a column
  const std::int32_t* panel(Int first_column) const { return sums(padded_columns_) + first_column * words_; }

  const std::int32_t* sums(Int first_column) const {
    return static_cast<const std::int32_t*>(block_.get()) + first_column;
  }
  // Null if all are 0.
  const std::int32_t* zeros(Int first_column) const { return zeros_.empty() ? nullptr : &zeros_[first_column]; }
  // A panel of one vector whose terms are 1, which gives the sums of the image's rows. It is there if zeros are.
  const std::int32_t* ones() const { return ones_.data(); }

 private:
  simd::Panels panels_;
  Int padded_columns_;
  Int words_;
  WeightCache::Block block_;  // the sum of each column, then the panels
  std::vector<std::int32_t> zeros_;
  std::vector<std::int32_t> ones_;
};

}  // namespace flatrun::kernels::cpu::quantized
