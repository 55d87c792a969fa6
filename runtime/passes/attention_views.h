#pragma once

#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// The rule that has attention read its queries, keys and values where they are made.
ops::Value absorb_attention_views(ops::Value y);
// The same, where keys and values may also stay in 16 bits.
ops::Value absorb_attention_views_and_casts(ops::Value y);

}  // namespace flatrun::runtime::passes
