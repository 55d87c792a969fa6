// The cases of tests/primitives that name a GPU kernel, on the simulator or on a real device.
#include "tests/primitives/table.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "kernels/gpu/families.h"
#include "kernels/gpu/kernels.h"
#include "tests/device/runtime/test_device.h"
#include "tests/primitives/compare.h"

namespace flatrun::test {
namespace {

constexpr const char* kRefusals = "FLATRUN_TEST_DEVICE_REFUSES";

bool is_simulated() {
  const char* library = std::getenv("FLATRUN_CUDA_LIBRARY");
  return library != nullptr && std::string_view(library).ends_with("libflatrun_test_device.so");
}

bool needs_library(const Case& test) { return test.checks.gpu.starts_with("gpu:cu"); }

Setup setup_for(const Case& test) {
  // Never destroyed, since CUDA may have shut down by then.
  static auto& gpus = *new std::map<Precision, Gpu>;
  return {.gpu = &gpus.try_emplace(test.checks.precision, test.checks.precision).first->second};
}

kernels::Kernel kernel_for(const Case& test, Node& node) {
  return kernels::gpu::make_kernel(test.primitive, node.request(setup_for(test))).value_or(kernels::Kernel{"the CPU"});
}

void check_on_gpu(const Case& test) {
  Node node(test);
  const std::vector<Result> answers = answers_for(test, node);
  const auto check = [&](const std::string& expected) {
    const kernels::Kernel kernel = kernel_for(test, node);
    if (!is_named(kernel.name, expected)) FAIL(kernel.name << " took the case, and not " << expected);
    const Result result = node.run(kernel, setup_for(test));
    const double tolerance = test.checks.gpu_tolerance.value_or(test.checks.tolerance);
    for (const Result& answer : answers) check_result(result, answer, tolerance);
  };
  // A real library may decline any one case.
  check(needs_library(test) && !is_simulated() ? "gpu" : test.checks.gpu);
  if (!needs_library(test) || !is_simulated()) return;
  if (test.checks.gpu == "gpu:cublaslt") {
    INFO("where the library refuses epilogues");
    const Setting refusal(kRefusals, "epilogues");
    check(test.checks.gpu);
  }
  const Setting refusal(kRefusals, "routines");
  check(text("gpu:direct_{}", test.primitive.name()));
}

}  // namespace

TEST_CASE("a library takes most of its cases") {
  constexpr int kSamples = 30;
  std::map<std::string, int> asked;
  std::map<std::string, int> taken;
  for (const Case& test : all_cases()) {
    if (!needs_library(test) || test.inputs[0].type.dtype != DType::kFloat32 || asked[test.checks.gpu] == kSamples) {
      continue;
    }
    Node node(test);
    ++asked[test.checks.gpu];
    taken[test.checks.gpu] += is_named(kernel_for(test, node).name, test.checks.gpu) ? 1 : 0;
  }
  CHECK(taken["gpu:cublaslt"] > kSamples * 5 / 6);
  CHECK(taken["gpu:cudnn_conv"] > kSamples / 2);
  CHECK(taken["gpu:cudnn_pool"] > kSamples / 2);
}

TEST_CASE("every GPU factory takes a case") {
  if (!is_simulated()) return;  // a real library cannot be told to refuse
  kernels::KernelTable table;
  kernels::gpu::add_all(table);
  for (const std::string_view primitive : table.primitives()) {
    const std::span factories = table.factories(primitive);
    std::set<std::string> named{""};
    std::set<std::size_t> reached;
    for (const Case& test : all_cases()) {
      if (test.primitive.name() != primitive || !named.insert(test.checks.gpu).second) continue;
      reached.insert(first_to_accept(factories, test, setup_for(test)));
      const Setting refusal(kRefusals, "routines");
      reached.insert(first_to_accept(factories, test, setup_for(test)));
    }
    for (std::size_t i = 0; i < factories.size(); ++i) {
      INFO("no case names the kernel of factory " << i << " for " << primitive << ", in order of preference");
      CHECK(reached.contains(i));
    }
  }
}

}  // namespace flatrun::test

int main(int argc, char** argv) {
  using namespace flatrun::test;
  return run_table({[](const Case& test) { return !test.checks.gpu.empty(); }, check_on_gpu}, argc, argv);
}
