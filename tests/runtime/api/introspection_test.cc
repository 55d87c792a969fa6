// Seeing what a run would do, and what it does.
#include "tests/support/services.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

TEST_CASE("a plan's memory is what the run takes") {
  const Tensor x = Random(1).f32({500, kNetworkWidth});
  const PlanInfo plan = network({.threads = 1}).plan({{"x", x.shape()}});
  CHECK(plan.result_bytes == x.byte_size());
  CHECK(plan.working_bytes >= x.byte_size());
  CHECK(plan.stops_at.empty());
  REQUIRE(!plan.steps.empty());
  CHECK(plan.steps.front().inputs[0] == "x");
  CHECK(plan.steps.back().outputs == std::vector<std::string>{"y"});

  const std::size_t planned = plan.working_bytes + plan.result_bytes;
  const std::size_t weights = sizeof(float) * kNetworkWidth * kNetworkWidth;
  network({.threads = 1, .memory_limit = planned + (2 * weights)}).run({{"x", x}});
  check_error([&] { network({.threads = 1, .memory_limit = planned - 1}).run({{"x", x}}); }, "memory limit",
              ErrorKind::kOutOfMemory);
}

TEST_CASE("planning takes none of the memory that it plans") {
  const PlanInfo plan = network({.memory_limit = 1 << 20}).plan({{"x", {1 << 28, kNetworkWidth}}});
  CHECK(plan.result_bytes == std::size_t{1} << 38);
}

TEST_CASE("an observer sees each tensor in order, also those that fusion would hide") {
  const Model model = network();
  const NamedTensors inputs{{"x", Random(1).f32({3, kNetworkWidth})}};
  std::vector<std::string> seen;
  const auto compare = [&](const std::string& name, const Tensor& value) {
    seen.push_back(name);
    check_close(value, model.run(inputs, {name}).at(name), 1e-4);
  };
  check_close(model.run(inputs, {}, {.observe = compare}).at("y"), model.run(inputs).at("y"), 1e-4);
  CHECK(seen == std::vector<std::string>{"a", "b", "c", "y"});
}

TEST_CASE("an observer sees each turn of a loop, and may end the run") {
  const Model model = counting_loop();
  std::vector<double> counts;
  const auto count_to_three = [&](const std::string& name, const Tensor& value) {
    if (name == "i+1") counts.push_back(numbers(value)[0]);
    if (counts.size() == 3) throw Error(ErrorKind::kCancelled, "enough");
  };
  check_error([&] { model.run({{"n", i32({}, {-1})}}, {}, {.observe = count_to_three}); }, "enough",
              ErrorKind::kCancelled);
  CHECK(counts == std::vector<double>{1, 2, 3});
}

}  // namespace
}  // namespace flatrun::test
