#pragma once

#include <optional>
#include <vector>

#include "graph/base/polynomial.h"
#include "ops/primitives/primitive.h"

namespace flatrun::runtime {

// A primitive whose attributes are functions of a length.
class ResizablePrimitive {
 public:
  // Nothing unless the samples differ only in sizes, each of which is a Polynomial.
  static std::optional<ResizablePrimitive> fit(const Samples<Int>& lengths,
                                               const Samples<const ops::Primitive*>& primitives);

  bool varies() const { return !sizes_.empty(); }
  ops::Primitive at(Int length) const;

 private:
  explicit ResizablePrimitive(ops::Primitive sample) : sample_(std::move(sample)) {}

  ops::Primitive sample_;
  std::vector<Polynomial> sizes_;  // for each integer among the attributes; empty if none varies
};

}  // namespace flatrun::runtime
