#pragma once

#include <span>
#include <vector>

#include "flatrun/c_api.h"
#include "flatrun/custom_op.h"

namespace flatrun::c_api {

// Each op is released when the last copy of its result goes. Incomplete ops are left for the load to refuse.
std::vector<CustomOp> adopt(std::span<const flatrun_custom_op> ops);

}  // namespace flatrun::c_api
