#pragma once

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// The update of a cache. Inputs: the cache [batch, ..., n, ...], rows [batch, ..., count, ...], and their int64
// positions [batch, count] along `axis`. The result is the cache, grown with zeros to `extent` along that axis, with
// the rows at their positions. A position outside it fails the run.
struct WriteRows {
  static constexpr std::string_view kName = "write_rows";
  static constexpr bool kAnyDType = true;
  Int axis = 1;
  Int extent = 0;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
