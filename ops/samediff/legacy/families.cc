#include "ops/samediff/legacy/families.h"

namespace flatrun::ops::samediff {

// Not in the header, so that a new family recompiles no other.
void add_legacy_pairs(LegacyOps& ops);
void add_legacy_random(LegacyOps& ops);
void add_legacy_reductions(LegacyOps& ops);
void add_legacy_transforms(LegacyOps& ops);

void LegacyOps::add(graph::OpFamily family, Int number, const OpNames& names, Lowering<Call> lower) {
  entries.push_back({family, number, names, lower});
}

LegacyOps legacy_ops() {
  LegacyOps ops;
  add_legacy_pairs(ops);
  add_legacy_random(ops);
  add_legacy_reductions(ops);
  add_legacy_transforms(ops);
  return ops;
}

}  // namespace flatrun::ops::samediff
