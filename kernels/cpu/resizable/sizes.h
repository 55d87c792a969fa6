#pragma once

#include "kernels/resizable.h"

namespace flatrun::kernels::cpu::resizable {

using Sample = ResizableRequest::Sample;

// Turns what can be computed from a sample into a function of the length, and notes whether all such things had one.
class Sizes {
 public:
  struct Split {
    Polynomial outer;
    Polynomial extent;
    Polynomial inner;

    AxisSplit at(Int length) const { return {outer.at(length), extent.at(length), inner.at(length)}; }
  };

  explicit Sizes(const ResizableRequest& request) : request_(request) {}

  const ResizableRequest& request() const { return request_; }
  // For what all the samples share.
  const Sample& sample() const { return request_.samples[0]; }

  Polynomial of(const Samples<Int>& values);
  Polynomial of(const std::function<Int(const Sample&)>& size);
  // Of input 0, around the axes [first, last].
  Split split(Int first, Int last);

  void require(bool holds) { are_sound_ &= holds; }
  bool are_sound() const { return are_sound_; }

 private:
  const ResizableRequest& request_;
  bool are_sound_ = true;
};

}  // namespace flatrun::kernels::cpu::resizable
