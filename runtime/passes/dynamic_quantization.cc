#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {

Rules dynamic_quantization() { return {}; }

}  // namespace flatrun::runtime::passes
