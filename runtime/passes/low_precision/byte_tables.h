#pragma once

#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// A rule. If y is quantised from elementwise functions of one quantised tensor, it looks that tensor's bytes up in a
// table, which the same functions fill while planning.
ops::Value tabulate(ops::Value y);

}  // namespace flatrun::runtime::passes
