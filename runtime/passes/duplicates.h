#pragma once

#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// A reader may take in a transposition that is its own, so those are merged only after it has had the chance.
enum class Transposes : bool { kKeep, kMerge };

// Computes just once what equal instructions compute from equal operands.
void merge_duplicates(ops::Program& program, Transposes transposes);

}  // namespace flatrun::runtime::passes
