#pragma once

#include <optional>
#include <vector>

#include "graph/tensor/loop_nest.h"
#include "kernels/cpu/quantized/microkernel.h"
#include "kernels/kernel.h"
#include "ops/primitives/quantization.h"

namespace flatrun::kernels::cpu::quantized {

// The left factor of a product as the tiles read it: unsigned, in terms of their size, and with its padding written
// out. It is copied into the scratch memory, unless it is like that already. A matrix is an image without spatial axes.
class Image {
 public:
  // Empty if the padding would take far more memory than the image.
  static std::optional<Image> of(const ops::Window& window, const Request& request, const Tiles& tiles);

  std::size_t scratch_bytes() const { return scratch_bytes_; }
  // The zero point, as the prepared image has it.
  Byte zero(const Context& context) const;
  const Byte* prepare(const Context& context) const;

  // Where the window of each row of the result starts, in bytes.
  const LoopNest<1>& starts() const { return starts_; }
  // The runs of a window. Each has `run_length` terms, and its last word may reach past them.
  const std::vector<Segment>& segments() const { return segments_; }
  Int run_length() const { return run_length_; }

 private:
  Image(const ops::Window& window, const Request& request, const Tiles& tiles, const Shape& padded);

  template <class Term>
  void copy(const Context& context) const;

  Int term_bytes_;
  Byte flip_;
  Int padded_count_;
  LoopNest<1> pixels_;  // from the input's elements to their places
  Int first_pixel_ = 0;
  LoopNest<1> starts_;
  std::vector<Segment> segments_;
  Int run_length_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace flatrun::kernels::cpu::quantized
