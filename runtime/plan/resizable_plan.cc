#include "runtime/plan/resizable_plan.h"

#include <algorithm>

#include "kernels/cpu/resizable/kernels.h"
#include "ops/primitives/movement.h"

namespace flatrun::runtime {
namespace {

using ops::Instruction;
using ops::Value;

kernels::ResizableRequest::Sample sample_of(const Instruction& instruction) {
  kernels::ResizableRequest::Sample sample{instruction.primitive};
  for (const Value input : instruction.inputs) sample.inputs.push_back(input.type());
  for (const Value output : instruction.outputs) sample.outputs.push_back(output.type());
  return sample;
}

class ResizablePlanner {
 public:
  ResizablePlanner(const Samples<Int>& lengths, const Samples<const ops::Program*>& programs, const Backend& backend)
      : lengths_(lengths), programs_(programs), longest_(*programs[2]), backend_(backend) {}

  std::optional<Plan> plan() && {
    find_varying_values();
    if (!find_caches() || !computes_varying_outputs()) return std::nullopt;
    for (std::size_t index = 0; index < longest_.instructions.size(); ++index) {
      const bool is_needed = needs_resizable_kernel(index);
      resizing_.steps.push_back(is_needed ? make_step(index) : std::nullopt);
      if (is_needed && !resizing_.steps.back()) return std::nullopt;
    }
    std::vector<ResizableType> outputs;
    for (std::size_t i = 0; i < longest_.outputs.size(); ++i) {
      const auto type = ResizableType::fit(
          lengths_, {&programs_[0]->outputs[i].type(), &programs_[1]->outputs[i].type(), &longest_.outputs[i].type()});
      if (!type) return std::nullopt;
      outputs.push_back(*type);
    }
    Plan plan = make_plan(longest_, backend_, {}, std::move(resizing_));
    plan.resized_outputs = std::move(outputs);
    return plan;
  }

 private:
  const Instruction& instruction(std::size_t sample, std::size_t index) const {
    return *programs_[sample]->instructions[index];
  }
  bool varies(Value value) const { return resizing_.varies[value.definition().id]; }

  void find_varying_values() {
    resizing_.varies.resize(longest_.value_count());
    const auto compare = [&](const ops::Values& shorter, const ops::Values& longest) {
      for (std::size_t i = 0; i < longest.size(); ++i) {
        if (shorter[i].shape() != longest[i].shape()) resizing_.varies[longest[i].definition().id] = true;
      }
    };
    for (const std::size_t sample : {0, 1}) {
      compare(programs_[sample]->inputs, longest_.inputs);
      for (std::size_t index = 0; index < longest_.instructions.size(); ++index) {
        compare(instruction(sample, index).outputs, instruction(2, index).outputs);
      }
    }
  }

  bool find_caches() {
    is_cache_.resize(longest_.value_count());
    const std::vector<Update> updates = find_updates(longest_, resizing_.varies);
    for (const Update& update : updates) is_cache_[longest_.outputs[update.output].definition().id] = update.grows;
    return !updates.empty();
  }

  // The planner would copy any other to its place, with a kernel of a fixed size.
  bool computes_varying_outputs() const {
    std::vector<bool> is_taken(longest_.value_count());
    return std::ranges::all_of(longest_.outputs, [&](Value output) {
      if (!varies(output)) return true;
      while (output.made_by<ops::Reshape>() != nullptr) output = output.operand(0);
      if (output.definition().producer == nullptr || is_taken[output.definition().id]) return false;
      is_taken[output.definition().id] = true;
      return true;
    });
  }

  // A reshape is a view at every length.
  bool needs_resizable_kernel(std::size_t index) const {
    const Instruction& longest = instruction(2, index);
    if (longest.primitive.as<ops::Reshape>() != nullptr) return false;
    const auto depends_on_length = [&](Value value) { return varies(value); };
    const ops::Digest digest = longest.primitive.digest();
    return std::ranges::any_of(longest.inputs, depends_on_length) ||
           std::ranges::any_of(longest.outputs, depends_on_length) ||
           instruction(0, index).primitive.digest() != digest || instruction(1, index).primitive.digest() != digest;
  }

  // Memory is laid out for the most.
  bool never_shrinks(const ResizableType& type) const {
    return std::ranges::all_of(type.shape, [&](const Polynomial& extent) {
      const auto rises_after = [&](Int length) { return extent.at(length + 1) >= extent.at(length); };
      return rises_after(lengths_.front()) && rises_after(lengths_.back() - 1);
    });
  }

  std::optional<Resizing::Step> make_step(std::size_t index) const {
    const Instruction& longest = instruction(2, index);
    const auto has_no_elements = [](Value value) { return value.size() == 0; };
    for (const std::size_t sample : {0, 1, 2}) {
      const Instruction& each = instruction(sample, index);
      if (std::ranges::any_of(each.inputs, has_no_elements) || has_no_elements(each.outputs[0])) return std::nullopt;
    }
    kernels::ResizableRequest request{
        .lengths = lengths_,
        .samples = {sample_of(instruction(0, index)), sample_of(instruction(1, index)), sample_of(longest)},
        .threads = backend_.threads->size(),
        .updates_cache = is_cache_[longest.outputs[0].definition().id]};
    for (const Value input : longest.inputs) request.input_is_cache.push_back(is_cache_[input.definition().id]);
    const auto& [first, second, third] = request.samples;
    auto result = ResizableType::fit(lengths_, {first.outputs.data(), second.outputs.data(), third.outputs.data()});
    if (!result || !never_shrinks(*result)) return std::nullopt;
    auto kernel = kernels::cpu::resizable::make_kernel(request);
    if (!kernel) return std::nullopt;
    return Resizing::Step{std::move(*kernel), std::move(*result)};
  }

  Samples<Int> lengths_;
  Samples<const ops::Program*> programs_;
  const ops::Program& longest_;
  const Backend& backend_;
  Resizing resizing_;
  std::vector<bool> is_cache_;  // by value
};

}  // namespace

std::optional<Plan> make_resizable_plan(const Samples<Int>& lengths, const Samples<const ops::Program*>& programs,
                                        const Backend& backend) {
  if (backend.accelerator) return std::nullopt;
  return ResizablePlanner(lengths, programs, backend).plan();
}

}  // namespace flatrun::runtime
