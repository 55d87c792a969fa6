#pragma once

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {

Ops named_ops();

}  // namespace flatrun::ops::samediff
