// A resizable kernel serves a range of lengths, and is told the one at hand by Context::growth. It allocates nothing
// when it runs. Tensors are row-major for that length, but for caches, which may have room to grow.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/base/polynomial.h"
#include "kernels/kernel.h"

namespace flatrun::kernels {

struct ResizableRequest {
  // The node at one length.
  struct Sample {
    ops::Primitive primitive;
    ops::Types inputs;
    ops::Types outputs;
  };

  Samples<Int> lengths;  // the least, one in between and the most
  Samples<Sample> samples;
  int threads = 1;
  // A cache has the strides that it would have at the length Growth::room. Only attention's keys and values can be one.
  std::vector<bool> input_is_cache;
  // For a Concat or WriteRows: its result is a cache. If that has the address of input 0, then so is input 0, with the
  // same strides, and only the new rows are to be written.
  bool updates_cache = false;

  // A size, stride or offset as a function of the length. Every extent and attribute has such a function, and so
  // has any product of extents of one tensor.
  std::optional<Polynomial> fit(const std::function<Int(const Sample&)>& number) const {
    return Polynomial::fit(lengths, {number(samples[0]), number(samples[1]), number(samples[2])});
  }
};

}  // namespace flatrun::kernels
