#include "ops/dialect/dialect.h"

#include "graph/base/check.h"

namespace flatrun::ops {

const Op& Dialect::add(Op op, OpsByName& index) {
  const Op& added = ops_.emplace_back(adopt(std::move(op)));
  for (const std::string& name : added.names) {
    if (!name.empty() && !index.emplace(name, &added).second) {
      fail(ErrorKind::kInternal, "two {} ops are named '{}'", added.dialect, name);
    }
  }
  return added;
}

}  // namespace flatrun::ops
