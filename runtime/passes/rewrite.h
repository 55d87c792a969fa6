// Rules, and the loop that applies them to a program.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>

#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// Looks at how a value is made. Returns an equal value that is cheaper to make, or an absent one.
// A rule may assume nothing about other readers: what it leaves unused is dropped, and what is still used stays.
using Rule = ops::Value (*)(ops::Value);
using Rules = std::span<const Rule>;

// Applies the rules until none fires. Each sweep is linear in the size of the program.
void rewrite(ops::Program& program, Rules rules);

void rewrite_in_turn(ops::Program& program, std::initializer_list<Rules> passes);

template <class P>
bool contains(const ops::Program& program) {
  return std::ranges::any_of(program.instructions,
                             [](const ops::Instruction* each) { return each->primitive.as<P>(); });
}

}  // namespace flatrun::runtime::passes
