#pragma once

#include <deque>

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {

// The numbered ops. An op that Java never writes has the name "".
struct LegacyOps {
  struct Entry {
    graph::OpFamily family;
    Int number;
    OpNames names;
    Lowering<Call> lower;
  };

  void add(graph::OpFamily family, Int number, const OpNames& names, Lowering<Call> lower);

  std::deque<Entry> entries;
};

LegacyOps legacy_ops();

}  // namespace flatrun::ops::samediff
