#pragma once

#include <optional>

#include "graph/base/polynomial.h"
#include "runtime/plan/plan.h"

namespace flatrun::runtime {

// One plan for all the lengths from the first sample's to the last's. The programs must differ only in their sizes.
// Nothing unless they update a cache, and all else that depends on the length has a resizable kernel.
std::optional<Plan> make_resizable_plan(const Samples<Int>& lengths, const Samples<const ops::Program*>& programs,
                                        const Backend& backend);

}  // namespace flatrun::runtime
