// What the fuzzers attack. A target may refuse its input, and aborts if flatrun reports a fault of its own.
#pragma once

#include <string_view>

#include "graph/base/file.h"

namespace flatrun::fuzz {

// Returns whether the input was accepted.
using Target = bool (*)(graph::Bytes);

// Aborts if there is none of this name.
Target find_target(std::string_view name);

}  // namespace flatrun::fuzz
