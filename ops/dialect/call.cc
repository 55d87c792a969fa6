#include "ops/dialect/call.h"

#include "graph/base/check.h"

namespace flatrun::ops {

Value Call::input(std::size_t index) const {
  require(has_input(index), "input {} is missing", index);
  return inputs_[index];
}

const Values& Call::inputs() const {
  input(0);
  return inputs_;
}

}  // namespace flatrun::ops
