#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {

void share_tied_tables(ops::Program& /*program*/) {}

}  // namespace flatrun::runtime::passes
