// Common subexpressions. Each attention layer makes its own masks and positions, and each product may quantise the
// same input.
#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "graph/base/interruption.h"
#include "ops/primitives/block_quantization.h"
#include "ops/primitives/lengths.h"
#include "ops/primitives/quantization.h"
#include "runtime/passes/duplicates.h"
#include "runtime/passes/match.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Digest;
using ops::Instruction;

// What is never folded may have state, unless it is one of these.
bool is_pure(const ops::Primitive& primitive) {
  constexpr std::array kPure{ops::Dequantize::kName, ops::DequantizeBlocks::kName, ops::Numbers::kName,
                             ops::Unfolded::kName};
  return !primitive.is_never_folded() || std::ranges::count(kPure, primitive.name()) > 0;
}

// Names each value by a hash of how it is computed.
class Fingerprints {
 public:
  explicit Fingerprints(const ops::Program& program) : digests_(program.value_count()) {
    for (std::size_t id = 0; id < digests_.size(); ++id) digests_[id] = {id, 0};
  }

  Digest add(const Instruction& instruction) {
    parts_.assign(1, instruction.primitive.digest());
    for (const Value input : instruction.inputs) {
      const ops::Definition& definition = input.definition();
      parts_.push_back(definition.constant ? definition.constant->digest : digests_[definition.id]);
    }
    const Digest digest = ops::digest_bytes(parts_.data(), parts_.size() * sizeof(Digest));
    for (std::size_t i = 0; const Value output : instruction.outputs) {
      digests_[output.definition().id] = {digest[0], digest[1] + i++};
    }
    return digest;
  }

 private:
  std::vector<Digest> digests_;  // by value
  std::vector<Digest> parts_;
};

struct FirstWord {
  std::size_t operator()(const Digest& digest) const { return digest[0]; }
};

}  // namespace

void merge_duplicates(ops::Program& program, Transposes transposes) {
  Fingerprints fingerprints(program);
  std::unordered_map<Digest, const Instruction*, FirstWord> originals(program.instructions.size());
  Values replacements(program.value_count());
  const auto redirect = [&](Values& values) {
    for (Value& value : values) {
      if (const Value replacement = replacements[value.definition().id]) value = replacement;
    }
  };
  bool changed = false;
  for (Instruction* instruction : program.instructions) {
    note_work(100);
    redirect(instruction->inputs);
    if (!is_pure(instruction->primitive)) continue;
    const Instruction* original = originals.try_emplace(fingerprints.add(*instruction), instruction).first->second;
    const bool stays = transposes == Transposes::kKeep && instruction->primitive.as<ops::Transpose>() != nullptr;
    if (original == instruction || stays) continue;
    for (std::size_t i = 0; i < original->outputs.size(); ++i) {
      replacements[instruction->outputs[i].definition().id] = original->outputs[i];
    }
    changed = true;
  }
  redirect(program.outputs);
  if (changed) program.prune();
}

}  // namespace flatrun::runtime::passes
