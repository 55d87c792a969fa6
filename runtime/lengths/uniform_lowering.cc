#include "runtime/lengths/uniform_lowering.h"

#include <algorithm>

#include "graph/base/interruption.h"
#include "ops/primitives/custom.h"
#include "ops/primitives/movement.h"
#include "ops/primitives/reduction.h"
#include "runtime/lengths/resizable_primitive.h"
#include "runtime/plan/resizable_type.h"

namespace flatrun::runtime {
namespace {

using ops::Instruction;
using ops::Value;
using ops::Values;

constexpr Int kWorkPerValue = 1000;

int id_of(Value value) { return value.definition().id; }

// Whether it was folded depends on its size, and so on the sample. Null for an input, or a constant that an op gave.
const Instruction* maker_of(Value value) {
  const ops::Definition& definition = value.definition();
  return definition.producer != nullptr ? definition.producer : definition.folded_by;
}

bool have_same_ids(const Values& a, const Values& b) { return std::ranges::equal(a, b, {}, id_of, id_of); }

}  // namespace

UniformLowering::UniformLowering(const Samples<Int>& lengths, const Samples<ops::Program*>& programs)
    : lengths_(lengths),
      programs_(programs),
      kinds_(programs[0]->value_count(), Kind::kComputed),
      formulas_(kinds_.size()),
      is_resized_(kinds_.size()) {}

std::optional<UniformLowering> UniformLowering::prove(const Samples<Int>& lengths,
                                                      const Samples<ops::Program*>& programs) {
  const int count = programs[0]->value_count();
  if (programs[1]->value_count() != count || programs[2]->value_count() != count) return std::nullopt;
  UniformLowering proof(lengths, programs);
  for (int id = 0; id < count; ++id) {
    note_work(kWorkPerValue);
    const Samples<Value> values = proof.samples_of(id);
    const Samples<const Instruction*> makers{maker_of(values[0]), maker_of(values[1]), maker_of(values[2])};
    const auto absent = std::ranges::count(makers, nullptr);
    if (!proof.has_resizable_type(id) || (absent > 0 && (absent < std::ssize(makers) || !proof.follow_leaf(id)))) {
      return std::nullopt;
    }
    if (absent == 0 && makers[0]->outputs[0].is(values[0]) && !proof.follow(makers)) return std::nullopt;
    if (!proof.was_safe_to_read(id)) return std::nullopt;
  }
  return proof;
}

Samples<Value> UniformLowering::samples_of(int id) const {
  return {programs_[0]->value(id), programs_[1]->value(id), programs_[2]->value(id)};
}

bool UniformLowering::has_resizable_type(int id) const {
  const auto [first, second, third] = samples_of(id);
  return (first.type() == second.type() && second.type() == third.type()) ||
         ResizableType::fit(lengths_, {&first.type(), &second.type(), &third.type()});
}

bool UniformLowering::was_safe_to_read(int id) {
  const auto decided_something = [](Value value) { return value.is_constant() && value.definition().was_read; };
  if (std::ranges::none_of(samples_of(id), decided_something)) return true;
  has_read_a_square_ |= std::ranges::any_of(formulas_[id], &Polynomial::quadratic);
  return kinds_[id] != Kind::kComputed && are_steady(formulas_[id], lengths_.front(), lengths_.back());
}

bool UniformLowering::follow_leaf(int id) {
  const Samples<Value> values = samples_of(id);
  if (std::ranges::none_of(values, &Value::is_constant)) return true;
  if (!std::ranges::all_of(values, &Value::is_constant)) return false;
  const auto digest = [&](std::size_t sample) { return values[sample].definition().constant->digest; };
  if (digest(0) != digest(1) || digest(1) != digest(2)) return take_formulas(id) && kinds_[id] == Kind::kFormulas;
  kinds_[id] = Kind::kFixed;
  return true;
}

bool UniformLowering::follow(const Samples<const Instruction*>& instructions) {
  const auto& [first, second, third] = instructions;
  const bool are_wired_alike = std::ranges::all_of(instructions, [&](const Instruction* other) {
    return have_same_ids(other->inputs, instructions[0]->inputs) &&
           have_same_ids(other->outputs, instructions[0]->outputs);
  });
  // Nothing is known of how a custom op finds its shapes.
  if (!are_wired_alike || first->primitive.as<ops::Custom>() != nullptr) return false;
  const auto primitive = ResizablePrimitive::fit(lengths_, {&first->primitive, &second->primitive, &third->primitive});
  if (!primitive) return false;
  // A slice that moves, or a range that ends at a square, may be empty at the samples and not between them.
  const bool may_fill_up = (first->primitive.as<ops::Slice>() != nullptr && primitive->varies()) ||
                           (first->primitive.as<ops::Scan>() != nullptr && has_read_a_square_);
  if (may_fill_up && first->outputs[0].size() == 0) return false;

  const int id = id_of(first->outputs[0]);
  is_resized_[id] = primitive->varies();
  if (primitive->varies() || !std::ranges::all_of(samples_of(id), &Value::is_constant)) return true;
  if (std::ranges::all_of(first->inputs, [&](Value input) { return kinds_[id_of(input)] == Kind::kFixed; })) {
    for (const Value output : first->outputs) kinds_[id_of(output)] = Kind::kFixed;
  } else if (folds_to_polynomials(*first)) {
    take_formulas(id);
  }
  return true;
}

bool UniformLowering::take_formulas(int id) {
  std::optional<Formulas> formulas = fit_formulas(lengths_, samples_of(id));
  if (!formulas) return false;
  kinds_[id] = depend_on_length(*formulas) ? Kind::kFormulas : Kind::kFixed;
  formulas_[id] = std::move(*formulas);
  return true;
}

bool UniformLowering::folds_to_polynomials(const Instruction& instruction) const {
  std::vector<Formulas> operands;
  for (const Value input : instruction.inputs) {
    const Kind kind = kinds_[id_of(input)];
    if (kind == Kind::kComputed) return false;
    auto formulas = kind == Kind::kFormulas ? formulas_[id_of(input)] : fit_formulas(lengths_, {input, input, input});
    if (!formulas) return false;
    operands.push_back(std::move(*formulas));
  }
  return keeps_polynomials(instruction.primitive, operands, lengths_.front(), lengths_.back());
}

Values UniformLowering::restate(std::size_t sample, const Values& values, ops::Program& to) const {
  ops::Program& from = *programs_[sample];
  Values restated(from.value_count());
  // Constants are emitted when they are first needed, since most only decided a shape.
  const auto restated_form = [&](Value value) {
    const int id = id_of(value);
    if (restated[id]) return restated[id];
    return restated[id] = kinds_[id] == Kind::kFixed
                              ? to.constant(value.definition().constant)
                              : to.restate(numbers_at(lengths_[sample], value.type(), formulas_[id]), {})[0];
  };
  for (const Value input : from.inputs) restated[id_of(input)] = to.input(input.type());
  for (int id = 0; id < from.value_count(); ++id) {
    if (kinds_[id] != Kind::kComputed || restated[id]) continue;
    const Instruction& instruction = *maker_of(from.value(id));
    to.origin = instruction.origin;
    Values operands;
    for (const Value input : instruction.inputs) operands.push_back(restated_form(input));
    if (is_resized_[id] && std::ranges::all_of(operands, &Value::is_constant)) {
      operands[0] = to.restate(ops::Unfolded(), {operands[0]})[0];
    }
    std::ranges::copy(to.restate(instruction.primitive, operands), restated.begin() + id);
  }
  Values results;
  for (const Value value : values) results.push_back(value ? restated_form(value) : Value());
  return results;
}

}  // namespace flatrun::runtime
