#include "tests/support/programs.h"

#include <algorithm>

#include "runtime/execute/variable_space.h"
#include "runtime/plan/plan.h"

namespace flatrun::test {
namespace {

constexpr std::size_t kGuard = 256;
constexpr std::uint8_t kPoison = 0xF7;  // a huge negative float, and no bool

}  // namespace

int Outcome::count(const std::string& part) const {
  return static_cast<int>(std::ranges::count_if(kernels, [&](auto& name) { return name.find(part) != name.npos; }));
}

bool Outcome::ran_simd(const std::string& work) const {
  return std::ranges::any_of(kernels,
                             [&](auto& name) { return name.starts_with("simd:") && name.ends_with(":" + work); });
}

Outcome run_formula(const Formula& formula, const std::vector<Tensor>& inputs, const ModelOptions& options,
                    std::size_t first_constant) {
  const runtime::Backend backend(options);
  ops::Program program(backend.evaluator(), options.optimize ? ops::Folding::kWeights : ops::Folding::kShapes);
  ops::Values values;
  std::vector<Tensor> fed;
  std::vector<void*> data;
  for (const Tensor& input : inputs) {
    const bool is_constant = values.size() >= first_constant;
    values.push_back(is_constant ? program.constant(input) : program.input(input.type()));
    if (!is_constant) data.push_back(fed.emplace_back(input.clone()).data());
  }
  program.outputs = formula(values);
  const runtime::Plan plan = compile(program, backend);

  std::vector<std::vector<std::uint8_t>> blocks;
  for (const TensorType& type : plan.outputs) {
    data.push_back(blocks.emplace_back(byte_size(type) + 2 * kGuard, kPoison).data() + kGuard);
  }
  const RunOptions unlimited;
  runtime::VariableSpace(backend).execute(plan, data, runtime::RunControl(unlimited));

  Outcome outcome{.arena_bytes = plan.arena_bytes};
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const std::span block(blocks[i]);
    REQUIRE(std::ranges::count(block.first(kGuard), kPoison) + std::ranges::count(block.last(kGuard), kPoison) ==
            2 * kGuard);
    outcome.results.push_back(Tensor::borrow(plan.outputs[i].dtype, plan.outputs[i].shape, &block[kGuard]).clone());
  }
  for (std::size_t i = 0; i < fed.size(); ++i) check_equal(fed[i], inputs[i]);
  for (const runtime::Step& step : plan.steps) outcome.kernels.push_back(step.kernel.name);
  return outcome;
}

Outcome check_against_plain(const Formula& formula, const std::vector<Tensor>& inputs, std::size_t first_constant,
                            double tolerance, Place place) {
  // An odd count of threads, so that work is split unevenly.
  return check_on_threads(3, formula, inputs, first_constant, tolerance, place);
}

Outcome check_on_threads(int threads, const Formula& formula, const std::vector<Tensor>& inputs,
                         std::size_t first_constant, double tolerance, Place place) {
  const Outcome plain = run_formula(formula, inputs, {.threads = 1, .optimize = false}, first_constant);
  Outcome tuned = run_formula(formula, inputs, {.threads = threads}, first_constant);
  CAPTURE(tuned.kernels);
  for (std::size_t i = 0; i < plain.results.size(); ++i)
    check_close(tuned.results[i], plain.results[i], tolerance, place);
  return tuned;
}

}  // namespace flatrun::test
