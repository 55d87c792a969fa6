#include "runtime/passes/rewrite.h"

#include <utility>
#include <vector>

#include "graph/base/check.h"
#include "graph/base/interruption.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Instruction;
using ops::Value;

constexpr Int kWorkPerInstruction = 1000;

// One trip through the instructions. Use counts stay exact on the way, so a chain of rewrites needs only one.
class Sweep {
 public:
  explicit Sweep(ops::Program& program) : program_(program), replacements_(program.value_count()) {}

  bool apply(Rules rules) && {
    bool changed = false;
    const std::vector<Instruction*> instructions = std::exchange(program_.instructions, {});
    for (Instruction* instruction : instructions) {
      note_work(kWorkPerInstruction);
      if (changed) redirect(instruction->inputs);
      program_.instructions.push_back(instruction);
      if (instruction->outputs.size() != 1) continue;
      changed |= std::ranges::any_of(rules, [&](Rule rule) { return try_rule(rule, *instruction); });
    }
    redirect(program_.outputs);
    // A rule may emit something and then give up.
    if (changed || program_.instructions.size() > instructions.size()) program_.prune();
    return changed;
  }

 private:
  void redirect(ops::Values& values) const {
    for (Value& value : values) {
      if (const Value replacement = replacements_[value.definition().id]) value = replacement;
    }
  }

  bool try_rule(Rule rule, const Instruction& instruction) {
    const Value old = instruction.outputs[0];
    program_.origin = instruction.origin;
    const Value replacement = rule(old);
    if (!replacement) return false;
    if (replacement.type() != old.type()) {
      fail(ErrorKind::kInternal, "a rewrite of {} turned {} into {}", instruction.primitive.name(), old.type(),
           replacement.type());
    }
    replacements_[old.definition().id] = replacement;
    replacement.definition().uses += std::exchange(old.definition().uses, 0);
    release_inputs(instruction);
    return true;
  }

  static void release_inputs(const Instruction& dropped) {
    const auto unused = [](Value value) { return value.definition().uses == 0; };
    for (std::vector pending{&dropped}; !pending.empty();) {
      const Instruction* instruction = pending.back();
      pending.pop_back();
      for (const Value input : instruction->inputs) {
        const Instruction* producer = input.definition().producer;
        if (--input.definition().uses == 0 && producer != nullptr && std::ranges::all_of(producer->outputs, unused)) {
          pending.push_back(producer);
        }
      }
    }
  }

  ops::Program& program_;
  ops::Values replacements_;  // by value
};

}  // namespace

void rewrite(ops::Program& program, Rules rules) {
  constexpr int kMostSweeps = 8;  // the program is right after any number; this only bounds the time
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    if (!Sweep(program).apply(rules)) return;
  }
}

void rewrite_in_turn(ops::Program& program, std::initializer_list<Rules> passes) {
  for (const Rules rules : passes) rewrite(program, rules);
}

}  // namespace flatrun::runtime::passes
