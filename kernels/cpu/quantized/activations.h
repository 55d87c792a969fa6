#pragma once

#include <optional>

#include "graph/tensor/loop_nest.h"
#include "kernels/cpu/quantized/microkernel.h"
#include "kernels/kernel.h"
#include "ops/primitives/quantization.h"

namespace flatrun::kernels::cpu::quantized {

// The left factor of a product as the tiles read it: unsigned, and with its padding written out. It is copied into the
// scratch memory, unless it is like that already. A matrix is an image without spatial axes.
class Image {
 public:
  // Empty if the padding would take far more memory than the image.
  static std::optional<Image> of(const ops::IntegerProduct& primitive, const Request& request);

  std::size_t scratch_bytes() const { return scratch_bytes_; }
  // The zero point, as the prepared image has it.
  Byte zero(const Context& context) const;
  const Byte* prepare(const Context& context) const;

  // Where the window of each row of the result starts, for the first group.
  const LoopNest<1>& starts() const { return starts_; }
  // A window is made of runs of this many neighbouring terms. The last word of each may reach past them.
  Int run_length() const { return run_length_; }
  // Of the words of a window.
  const Ints& offsets() const { return offsets_; }

  std::int32_t centred_sum(const Byte* window, Byte zero) const;

 private:
  Image(const ops::IntegerProduct& primitive, const Request& request, const Shape& padded);

  Byte flip_;
  Int padded_count_;
  LoopNest<1> pixels_;  // from the input's elements to their places
  Int first_pixel_ = 0;
  LoopNest<1> starts_;
  Int run_length_;
  Ints offsets_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace flatrun::kernels::cpu::quantized
