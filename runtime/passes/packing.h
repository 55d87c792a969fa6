#pragma once

#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {

// Gathers rows before unpacking and scaling them, so that a table stays as small as it is stored.
Rules packed_gathers();

}  // namespace flatrun::runtime::passes
