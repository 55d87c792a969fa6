// A language model looks tokens up in a table, and often multiplies by the same table to score the next token.
#include <algorithm>
#include <iterator>
#include <vector>

#include "graph/tensor/dtype.h"
#include "ops/primitives/tied_gather.h"
#include "runtime/passes/match.h"
#include "runtime/passes/passes.h"

namespace flatrun::runtime::passes {
namespace {

// A matrix as it is stored, and whether it is seen transposed.
struct Origin {
  bool operator==(const Origin&) const = default;

  ops::Digest digest;
  bool transposed;
};

Origin origin_of(const ops::Constant& matrix, bool transposed) {
  if (!matrix.folded) return {matrix.digest, transposed};
  const ops::Constant& source = *matrix.sources[0];
  if (const auto* transpose = matrix.folded->as<ops::Transpose>()) {
    return origin_of(source, transposed != (transpose->permutation[0] == 1));
  }
  const bool widens =
      matrix.folded->as<ops::Cast>() != nullptr && is_half(source.type.dtype) && matrix.type.dtype == DType::kFloat32;
  return widens ? origin_of(source, transposed) : Origin{matrix.digest, transposed};
}

bool is_constant_matrix(Value x) {
  return x.is_constant() && x.rank() == 2 && x.size() > 0 && (x.dtype() == DType::kFloat32 || is_half(x.dtype()));
}

// The lookup that gives y, directly or through a widening. Null unless it takes float32 rows from a constant matrix.
const ops::Instruction* lookup_of(Value y) {
  const Value rows = y.made_by<ops::Cast>() != nullptr ? y.operand(0) : y;
  const auto* gather = rows.made_by<ops::Gather>();
  const bool fits =
      gather != nullptr && gather->axis == 0 && y.dtype() == DType::kFloat32 && is_constant_matrix(rows.operand(0));
  return fits ? rows.definition().producer : nullptr;
}

bool has_constant_matrix(const ops::Instruction* instruction) {
  const auto* matmul = instruction->primitive.as<ops::MatMul>();
  return matmul != nullptr && !matmul->transpose_a && is_constant_matrix(instruction->inputs[1]);
}

// Gives the float32 table to each product that multiplies by its transpose, and returns it. Absent if none does.
Value give_table(Value table, const std::vector<ops::Instruction*>& products) {
  const Origin wanted = origin_of(*table.definition().constant, false);
  Value shared;
  for (ops::Instruction* product : products) {
    ops::MatMul matmul = *product->primitive.as<ops::MatMul>();
    if (origin_of(*product->inputs[1].definition().constant, !matmul.transpose_b) != wanted) continue;
    if (!shared) shared = cast(table, DType::kFloat32);
    if (!shared.is_constant()) return {};
    matmul.transpose_b = true;
    product->primitive = matmul;
    product->inputs[1] = shared;
  }
  return shared;
}

}  // namespace

void share_tied_tables(ops::Program& program) {
  std::vector<ops::Instruction*> products;
  std::ranges::copy_if(program.instructions, std::back_inserter(products), has_constant_matrix);
  if (products.empty()) return;
  for (ops::Instruction* reader : std::vector(program.instructions)) {
    const ops::Instruction* lookup = lookup_of(reader->outputs[0]);
    const Value table = lookup == nullptr ? Value() : give_table(lookup->inputs[0], products);
    if (!table) continue;
    const ops::TiedGather gather{lookup->primitive.as<ops::Gather>()->negatives};
    *reader = {gather, {lookup->inputs[1], table}, reader->outputs, lookup->origin};
  }
  program.prune();
}

}  // namespace flatrun::runtime::passes
