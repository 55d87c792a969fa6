#pragma once

#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {

// Normalises the channels of an image where they lie side by side, between the convolutions that want them so.
Rules instance_norms();

}  // namespace flatrun::runtime::passes
