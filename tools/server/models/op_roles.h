// All that the server knows of single ops, which it needs to tell a weight from a result.
#pragma once

#include <cstdint>

#include "flatrun/model.h"

namespace flatrun::server {

enum class OpRole : std::uint8_t {
  kComputes,
  kRearranges,  // its other inputs only say where the elements of the first go
  kIdentity,
  kIdentityN,  // each output is the input at its position
  kSwitch,
  kMerge,
  kEnter,
  kExit,
};

// Under any of the op's names.
OpRole role_of(const NodeInfo& node);

}  // namespace flatrun::server
