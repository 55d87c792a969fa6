// Reading a large constant where the model stores it. Loading one would copy it if it was folded or is not aligned, and
// keep all of it resident.
#pragma once

#include <cstddef>
#include <vector>

#include "ops/primitives/constant.h"

namespace flatrun::graph {
struct FileElements;
}

namespace flatrun::kernels {

// The primitive that the constant was folded from, if it is a P.
template <class P>
const P* folded_by(const ops::Constant& constant) {
  return constant.folded ? constant.folded->as<P>() : nullptr;
}

// What was concatenated along this axis to make the constant, or else the constant itself.
std::vector<ops::ConstantPtr> joined_parts(const ops::ConstantPtr& constant, Int axis);

// Null unless a file has the constant's elements, in the same order. It lives as long as the constant.
const graph::FileElements* file_elements(const ops::Constant& constant);

// A constant's elements in row-major order: in their file if possible, and else loaded.
class StoredBytes {
 public:
  // How much to read between releases.
  static constexpr Int kInstalment = Int{2} << 20;

  explicit StoredBytes(ops::ConstantPtr constant);

  // It may not be aligned.
  const std::byte* data() const;

  // Takes bytes that have been read out of resident memory, if they are in a file. They can still be read.
  void release(Int offset, Int size) const;

 private:
  ops::ConstantPtr constant_;
  const graph::FileElements* in_file_;
  Tensor loaded_;
};

}  // namespace flatrun::kernels
