#pragma once

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {

Ops named_ops();
LegacyOps legacy_ops();

}  // namespace flatrun::ops::samediff
