#include "runtime/lengths/resizable_program.h"

#include <algorithm>
#include <map>

#include "runtime/lengths/formulas.h"

namespace flatrun::runtime {

using ops::Value;
using ops::Values;

// Walks the samples side by side.
class ResizableProgram::Fitter {
 public:
  Fitter(const Samples<Int>& lengths, const Samples<const ops::Program*>& programs)
      : lengths_(lengths), programs_(programs) {
    for (std::size_t sample = 0; sample < programs.size(); ++sample) {
      numbers_[sample].resize(programs[sample]->value_count());
    }
  }

  std::optional<ResizableProgram> fit() && {
    const auto& [first, second, third] = programs_;
    if (second->instructions.size() != first->instructions.size() ||
        third->instructions.size() != first->instructions.size()) {
      return std::nullopt;
    }
    for (std::size_t i = 0; i < first->inputs.size(); ++i) {
      auto type =
          ResizableType::fit(lengths_, {&first->inputs[i].type(), &second->inputs[i].type(), &third->inputs[i].type()});
      if (!type) return std::nullopt;
      fitted_.inputs_.push_back(std::move(*type));
    }
    number({&first->inputs, &second->inputs, &third->inputs});
    is_folded_.resize(count_, false);
    for (std::size_t i = 0; i < first->instructions.size(); ++i) {
      if (!add_step(*first->instructions[i], *second->instructions[i], *third->instructions[i])) return std::nullopt;
    }
    if (!match({&first->outputs, &second->outputs, &third->outputs}, fitted_.outputs_)) return std::nullopt;
    return std::move(fitted_);
  }

 private:
  bool add_step(const ops::Instruction& first, const ops::Instruction& second, const ops::Instruction& third) {
    auto primitive = ResizablePrimitive::fit(lengths_, {&first.primitive, &second.primitive, &third.primitive});
    if (!primitive) return false;
    Step& step = fitted_.steps_.emplace_back(std::move(*primitive), std::vector<Operand>(), first.origin);
    if (!match({&first.inputs, &second.inputs, &third.inputs}, step.inputs)) return false;
    number({&first.outputs, &second.outputs, &third.outputs});
    const bool is_marker =
        first.primitive.as<ops::Numbers>() != nullptr || first.primitive.as<ops::Unfolded>() != nullptr;
    const auto is_known = [&](const Operand& input) { return input.constant || is_folded_[input.value]; };
    const bool is_folded =
        (is_marker || !first.primitive.is_never_folded()) && std::ranges::all_of(step.inputs, is_known);
    is_folded_.resize(count_, is_folded);
    if (is_folded) std::ranges::for_each(step.inputs, [&](Operand& input) { keep_loaded(input.constant); });
    return true;
  }

  // Each length folds a few rows out of a table of positions, and loading it may copy all of it.
  void keep_loaded(ops::ConstantPtr& constant) {
    constexpr std::size_t kMostBytes = std::size_t{2} << 20;
    if (!constant || constant->folded || byte_size(constant->type) > kMostBytes) return;
    if (element_count(constant->type.shape) <= ops::kSmallConstant) return;  // it is held already
    ops::ConstantPtr& loaded = loaded_[constant->digest];
    if (!loaded) loaded = ops::make_constant(graph::store(constant->load()), constant->digest);
    constant = loaded;
  }

  void number(const Samples<const Values*>& values) {
    for (std::size_t sample = 0; sample < values.size(); ++sample) {
      for (int next = count_; const Value value : *values[sample]) numbers_[sample][value.definition().id] = next++;
    }
    count_ += static_cast<int>(values[0]->size());
  }

  Operand operand_for(std::size_t sample, Value value) const {
    return {numbers_[sample][value.definition().id], value.definition().constant};
  }

  bool match(const Samples<const Values*>& values, std::vector<Operand>& operands) const {
    for (const Value value : *values[0]) operands.push_back(operand_for(0, value));
    return std::ranges::all_of(std::array{1, 2}, [&](std::size_t sample) {
      return std::ranges::equal(operands, *values[sample], [&](const Operand& expected, Value value) {
        const auto [number, constant] = operand_for(sample, value);
        if (!constant || !expected.constant) return constant == expected.constant && number == expected.value;
        return constant->digest == expected.constant->digest;
      });
    });
  }

  Samples<Int> lengths_;
  Samples<const ops::Program*> programs_;
  Samples<std::vector<int>> numbers_;  // by value
  int count_ = 0;
  std::vector<bool> is_folded_;  // by number: whether it is a constant once the length is known
  std::map<ops::Digest, ops::ConstantPtr> loaded_;
  ResizableProgram fitted_;
};

std::optional<ResizableProgram> ResizableProgram::fit(const Samples<Int>& lengths,
                                                      const Samples<const ops::Program*>& programs) {
  return Fitter(lengths, programs).fit();
}

void ResizableProgram::emit(Int length, ops::Program& program, bool folds_numbers) const {
  Values values;
  values.reserve(inputs_.size() + steps_.size());
  const auto values_of = [&](const std::vector<Operand>& operands) {
    Values found;
    found.reserve(operands.size());
    for (const auto& [value, constant] : operands)
      found.push_back(constant ? program.constant(constant) : values[value]);
    return found;
  };
  for (const ResizableType& input : inputs_) values.push_back(program.input(input.at(length)));
  for (const Step& step : steps_) {
    program.origin = step.origin;
    const ops::Primitive primitive = step.primitive.at(length);
    const Values operands = values_of(step.inputs);
    if (primitive.as<ops::Unfolded>() != nullptr) {
      values.push_back(operands[0]);
    } else if (const auto* numbers = primitive.as<ops::Numbers>(); numbers != nullptr && folds_numbers) {
      values.push_back(program.constant(constant_of(*numbers)));
    } else {
      std::ranges::copy(program.restate(primitive, operands), std::back_inserter(values));
    }
  }
  program.outputs = values_of(outputs_);
  program.prune();
}

}  // namespace flatrun::runtime
