// The ops of libnd4j that are not implemented on purpose.
#pragma once

#include <string_view>

#include "graph/graph.h"

namespace flatrun::ops::samediff {

struct LeftOutOp {
  std::string_view name;
  std::string_view reason;
  std::string_view alias;
  Int logic_number = -1;
};

// By name, hash or number. Null for any other op.
const LeftOutOp* find_left_out(const graph::Node& node);

}  // namespace flatrun::ops::samediff
