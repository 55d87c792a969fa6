// Each case on the plain kernel, and on the tuned one for every instruction set that this machine has.
#include <hwy/targets.h>

#include <algorithm>
#include <set>

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/quantized/vnni.h"
#include "kernels/gpu/families.h"
#include "ops/primitives/quantization.h"
#include "tests/primitives/compare.h"
#include "tests/primitives/table.h"

namespace flatrun::test {
namespace {

using kernels::cpu::plain_kernels;
using kernels::cpu::tuned_kernels;
using kernels::cpu::quantized::has_avx_vnni;
using kernels::cpu::quantized::hide_avx_vnni;

// While it lives, the kernels see a CPU with nothing better than this.
class InstructionSet {
 public:
  struct Target {
    std::int64_t highway;
    bool has_avx_vnni = false;
  };

  explicit InstructionSet(Target target) : name_(hwy::TargetName(target.highway)) {
    hwy::SetSupportedTargetsForTest(supported() & ~(target.highway - 1));
    hide_avx_vnni(!target.has_avx_vnni);
  }
  InstructionSet(const InstructionSet&) = delete;
  InstructionSet& operator=(const InstructionSet&) = delete;
  ~InstructionSet() {
    hwy::SetSupportedTargetsForTest(0);
    hide_avx_vnni(false);
  }

  // Those of kernels/cpu/rules.bzl that this machine has. Only the 8-bit kernels are built for VNNI.
  static std::vector<Target> all_for(const ops::Types& inputs) {
    std::vector<Target> targets{{HWY_AVX3}, {HWY_AVX2}, {HWY_SSE2}, {HWY_NEON_WITHOUT_AES}};
    if (std::ranges::any_of(inputs, ops::is_byte, &TensorType::dtype)) {
      targets.push_back({HWY_AVX3_DL});
      if (has_avx_vnni()) targets.push_back({HWY_AVX2, true});
    }
    std::erase_if(targets, [](Target target) { return (supported() & target.highway) == 0; });
    return targets;
  }

  // "simd:conv" for "simd:AVX2:conv". So a kernel for another instruction set keeps a name that no case expects.
  std::string removed_from(std::string kernel) const {
    const std::size_t at = kernel.find(":" + name_ + ":");
    return at == std::string::npos ? kernel : kernel.erase(at, name_.size() + 1);
  }

 private:
  static std::int64_t supported() {
    static const std::int64_t targets = hwy::SupportedTargets();
    return targets;
  }

  std::string name_;
};

// It shows a formula that loses digits, and runs the float64 kernel.
void check_in_float64(const Case& test, const Node& node, const Result& found) {
  Tensors inputs;
  ops::Types types;
  for (const Tensor& x : node.inputs()) {
    types.push_back(inputs.emplace_back(x.dtype() == DType::kFloat32 ? x.to(DType::kFloat64) : x).type());
  }
  if (types == types_of(test.inputs) || !accepts(test.primitive, types)) return;
  Result exact = Node(test, inputs).run_plain({});
  exact.source += " in float64";
  for (std::size_t i = 0; i < std::min(exact.outputs.size(), found.outputs.size()); ++i) {
    exact.outputs[i] = exact.outputs[i].to(found.outputs[i].dtype());
  }
  check_result(found, exact, std::max(test.checks.tolerance, 1e-5));
}

void check_plain(const Case& test, Node& node, const Result& on_one_thread) {
  // Not always to the last bit: how a product's rows are split decides the order of its sums.
  check_result(node.run_plain({.threads = 3}), on_one_thread, test.checks.tolerance);
  if (test.checks.holds_in_float64) check_in_float64(test, node, on_one_thread);
}

void check_tuned(const Case& test, Node& node, const std::vector<Result>& answers) {
  const std::vector targets = InstructionSet::all_for(types_of(test.inputs));
  REQUIRE_FALSE(targets.empty());
  for (const InstructionSet::Target target : targets) {
    const InstructionSet instruction_set(target);
    std::string name;
    for (const int threads : test.checks.threads) {
      const kernels::Kernel kernel = tuned_kernels().make(test.primitive, node.request({threads}));
      name = instruction_set.removed_from(kernel.name);
      if (!is_named(name, test.checks.tuned)) FAIL(kernel.name << " took the case, and not " << test.checks.tuned);
      if (name.starts_with("plain:")) return;
      const Result result = node.run(kernel, {threads});
      for (const Result& answer : answers) check_result(result, answer, test.checks.tolerance);
    }
    if (!name.starts_with("simd:")) return;
  }
}

void check_on_cpu(const Case& test) {
  if (!test.checks.error.empty() && !accepts(test.primitive, types_of(test.inputs))) {
    return check_error([&] { test.primitive.infer(types_of(test.inputs)); }, test.checks.error);
  }
  Node node(test);
  const std::vector<Result> answers = answers_for(test, node);
  if (!plain_kernels().factories(test.primitive.name()).empty()) check_plain(test, node, answers.back());
  check_tuned(test, node, answers);
}

// One case for each primitive and kernel that the table names.
std::vector<const Case*> samples_of(std::string_view primitive) {
  std::set<std::string> kernels;
  std::vector<const Case*> samples;
  for (const Case& test : all_cases()) {
    const bool runs = test.primitive.name() == primitive && accepts(test.primitive, types_of(test.inputs));
    if (runs && kernels.insert(test.checks.tuned).second) samples.push_back(&test);
  }
  return samples;
}

}  // namespace

// The tuned table ends with the plain kernels, and a primitive without any kernel cannot run.
TEST_CASE("every primitive has a case") {
  kernels::KernelTable all = tuned_kernels();
  kernels::gpu::add_all(all);
  for (const std::string_view primitive : all.primitives()) {
    INFO("add a case for " << primitive << " in tests/primitives/cases");
    CHECK_FALSE(samples_of(primitive).empty());
  }
}

TEST_CASE("every tuned factory takes a case") {
  for (const std::string_view primitive : tuned_kernels().primitives()) {
    const std::span factories = tuned_kernels().factories(primitive);
    std::set<std::size_t> reached;
    for (const Case* test : samples_of(primitive)) reached.insert(first_to_accept(factories, *test, {}));
    for (std::size_t i = 0; i < factories.size() - plain_kernels().factories(primitive).size(); ++i) {
      INFO("no case names the kernel of factory " << i << " for " << primitive << ", in order of preference");
      CHECK(reached.contains(i));
    }
  }
}

}  // namespace flatrun::test

int main(int argc, char** argv) {
  using namespace flatrun::test;
  return run_table({[](const Case&) { return true; }, check_on_cpu}, argc, argv);
}
