#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {

Rules block_products() { return {}; }

Rules dequantized_blocks() { return {}; }

Rules block_fusions() { return {}; }

}  // namespace flatrun::runtime::passes
